apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: held}
spec:
  entrypoint: main
  templates:
    - name: main
      script:
        command: [python3]
        source: |
          import urllib.request
          urllib.request.urlopen("{{workflow.parameters.url}}/hold/{{workflow.name}}")

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: crash}
spec:
  entrypoint: main
  serviceAccountName: doomed
  templates:
    - name: main
      script:
        command: [python3]
        source: |
          import urllib.request
          urllib.request.urlopen("{{workflow.parameters.url}}/hold/crash")

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: printing}
spec:
  entrypoint: main
  serviceAccountName: doomed
  templates:
    - name: main
      script:
        command: [python3]
        source: |
          import urllib.request
          print("before", flush=True)
          urllib.request.urlopen("{{workflow.parameters.url}}/hold/printing")
          print("after")

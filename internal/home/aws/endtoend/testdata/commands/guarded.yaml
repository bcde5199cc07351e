apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: guarded}
spec:
  entrypoint: main
  onExit: tidy
  templates:
    - name: main
      suspend: {}
    - name: tidy
      http: {url: "{{workflow.parameters.url}}/echo/{{workflow.name}}"}

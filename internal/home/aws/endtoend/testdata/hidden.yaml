apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: hidden}
spec:
  entrypoint: main
  templates:
    - name: main
      lambda: {function: "{{workflow.parameters.function}}"}

apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: picky}
spec:
  entrypoint: main
  arguments: {parameters: [{name: name}]}
  templates:
    - name: main
      container: {command: [test, "{{workflow.parameters.name}}", "!=", Bob]}

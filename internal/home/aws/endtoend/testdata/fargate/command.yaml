apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: command}
spec:
  entrypoint: main
  templates:
    - name: main
      container: {image: "{{workflow.parameters.registry}}/{{workflow.name}}", command: ["{{workflow.parameters.command}}"], args: [/]}

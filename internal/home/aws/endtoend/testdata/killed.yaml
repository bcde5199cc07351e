apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: killed}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: before, template: call, arguments: {parameters: [{name: path, value: echo/before}]}}
        - - {name: during, template: call, arguments: {parameters: [{name: path, value: hold/during}]}}
        - - {name: after, template: call, arguments: {parameters: [{name: path, value: echo/after}]}}
    - name: call
      inputs: {parameters: [{name: path}]}
      http: {url: "{{workflow.parameters.url}}/{{inputs.parameters.path}}", timeoutSeconds: 15}

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: lambda}
spec:
  entrypoint: main
  templates:
    - name: main
      outputs: {parameters: [{name: last, valueFrom: {parameter: "{{steps.e.outputs.result}}"}, globalName: answer}]}
      steps:
        - - {name: a, template: double, arguments: {parameters: [{name: in, value: '{"n":1}'}]}}
        - - {name: b, template: double, arguments: {parameters: [{name: in, value: "{{steps.a.outputs.result}}"}]}}
        - - {name: c, template: double, arguments: {parameters: [{name: in, value: "{{steps.b.outputs.result}}"}]}}
        - - {name: d, template: double, arguments: {parameters: [{name: in, value: "{{steps.c.outputs.result}}"}]}}
        - - {name: e, template: double, arguments: {parameters: [{name: in, value: "{{steps.d.outputs.result}}"}]}}
    - name: double
      inputs: {parameters: [{name: in}]}
      lambda: {function: double, payload: "{{inputs.parameters.in}}"}

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: approval}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: ask, template: ask}
        - - name: act
            template: act
            arguments: {parameters: [{name: word, value: "{{steps.ask.outputs.parameters.word}}"}]}
    - name: ask
      suspend: {}
      outputs: {parameters: [{name: word, valueFrom: {supplied: {}}}]}
    - name: act
      inputs: {parameters: [{name: word}]}
      http: {url: "{{workflow.parameters.url}}/echo/{{inputs.parameters.word}}"}

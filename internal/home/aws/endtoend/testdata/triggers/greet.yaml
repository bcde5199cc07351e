apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: greet}
spec:
  entrypoint: main
  arguments:
    parameters: [{name: greeting, value: Hi}, {name: name, value: all}]
  metrics:
    prometheus: [{name: greetings, help: How many, labels: [{key: word, value: "{{workflow.parameters.greeting}}"}], counter: {value: "1"}}]
  templates:
    - name: main
      suspend: {duration: "0"}

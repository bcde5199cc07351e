apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: serial}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: roll
            template: host
            arguments: {parameters: [{name: command, value: "test {{item}} != c -a {{item}} != d"}]}
            withItems: [a, b, c, d, e, f]
            serial: [1, 2]
            between: health
            tolerate: {failed: 1}
            rescue: {template: host, arguments: {parameters: [{name: command, value: "false"}]}}
    - name: host
      inputs: {parameters: [{name: command}]}
      script: {command: [sh], source: "{{inputs.parameters.command}}"}
    - name: health
      http: {url: "{{workflow.parameters.url}}/echo/health"}

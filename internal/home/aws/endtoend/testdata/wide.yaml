apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: wide}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: call
            template: call
            withSequence: {count: 450}
            arguments: {parameters: [{name: "n", value: "{{item}}"}]}
          - {name: script, template: script}
    - name: call
      inputs: {parameters: [{name: "n"}]}
      http: {url: "{{workflow.parameters.url}}/echo/wide-{{inputs.parameters.n}}", timeoutSeconds: 120}
    - name: script
      outputs: {parameters: [{name: word, valueFrom: {path: word}, globalName: answer}]}
      script: {command: [sh], source: "echo last >word"}

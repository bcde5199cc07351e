apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: large}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: make, template: make, arguments: {parameters: [{name: bytes, value: "{{workflow.parameters.bytes}}"}]}}
        - - {name: measure, template: measure, arguments: {parameters: [{name: text, value: "{{steps.make.outputs.result}}"}]}}
    - name: make
      inputs: {parameters: [{name: bytes}]}
      script:
        command: [python3]
        source: |
          import base64, random
          print(base64.b64encode(random.Random(1).randbytes({{inputs.parameters.bytes}} * 3 // 4)).decode())
    - name: measure
      inputs: {parameters: [{name: text}]}
      outputs: {parameters: [{name: length, valueFrom: {path: length.txt}, globalName: answer}]}
      script:
        command: [python3]
        source: |
          open("length.txt", "w").write(str(len("{{inputs.parameters.text}}")))

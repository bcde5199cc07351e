apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: loop}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: square
            template: square
            withItems: [1, 2, 3]
            when: "{{item}} != 2"
            arguments: {parameters: [{name: "n", value: "{{item}}"}]}
        - - name: sum
            template: sum
            arguments: {parameters: [{name: squares, value: "{{steps.square.outputs.result}}"}]}
    - name: square
      inputs: {parameters: [{name: "n"}]}
      script: {command: [sh], source: "echo $(({{inputs.parameters.n}} * {{inputs.parameters.n}}))"}
    - name: sum
      inputs: {parameters: [{name: squares}]}
      outputs: {parameters: [{name: sum, valueFrom: {path: sum.txt}, globalName: answer}]}
      script:
        command: [python3]
        source: |
          open("sum.txt", "w").write(str(sum(int(n) for n in {{inputs.parameters.squares}})))

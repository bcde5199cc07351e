apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: kept}
spec:
  entrypoint: main
  arguments: {parameters: [{name: wait, value: "false"}]}
  templates:
    - name: main
      steps:
        - - {name: part, template: part, withItems: [a, b], arguments: {parameters: [{name: p, value: "{{item}}"}]}}
          - {name: make, template: make}
        - - {name: gate, template: gate, when: "{{workflow.parameters.wait}}"}
        - - name: use
            template: use
            arguments:
              parameters: [{name: numbers, value: "{{steps.make.outputs.result}}"}]
              artifacts: [{name: file, from: "{{steps.make.outputs.artifacts.file}}"}]
    - name: part
      inputs: {parameters: [{name: p}]}
      script: {command: [sh], source: "mkdir out; echo {{inputs.parameters.p}} > 'out/{{inputs.parameters.p}} +é'"}
      outputs: {artifacts: [{name: parts, path: out, archive: {none: {}}, s3: {key: "{{workflow.name}}/parts"}}]}
    - name: make
      script: {command: [sh], source: "seq 10000 | tee file"}
      outputs: {artifacts: [{name: file, path: file, archive: {none: {}}}]}
    - {name: gate, suspend: {}}
    - name: use
      inputs:
        parameters: [{name: numbers}]
        artifacts: [{name: file, path: file}, {name: parts, path: parts, s3: {key: "{{workflow.name}}/parts"}}]
      script: {command: [sh], source: "cat parts/*; tail -1 file"}

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: flow}
spec:
  entrypoint: main
  arguments: {parameters: [{name: code, value: "3"}]}
  templates:
    - name: main
      steps:
        - - {name: build, template: build}
        - - {name: check, template: check}
        - - name: report
            template: report
            arguments: {parameters: [{name: verdict, value: "{{steps.check.outputs.parameters.verdict}}"}]}
    - name: build
      http: {url: "{{workflow.parameters.url}}/echo/{{workflow.name}}"}
    - name: check
      outputs: {parameters: [{name: verdict, valueFrom: {path: verdict}}]}
      script: {command: [sh], source: "echo checking; printf sound >verdict; exit {{workflow.parameters.code}}"}
    - name: report
      inputs: {parameters: [{name: verdict}]}
      outputs: {artifacts: [{name: report, path: report, archive: {none: {}}}]}
      script: {command: [sh], source: "echo it is {{inputs.parameters.verdict}} | tee report"}

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: artifact}
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - {name: write, template: write}
          - name: read
            template: read
            depends: write
            arguments: {artifacts: [{name: folder, from: "{{tasks.write.outputs.artifacts.folder}}"}]}
    - name: write
      outputs:
        artifacts:
          - {name: folder, path: out}
          - {name: empty, path: empty, archive: {none: {}}, s3: {key: notes/empty}}
      script: {command: [sh], source: "mkdir out; printf packed >out/a; : >empty"}
    - name: read
      inputs:
        artifacts:
          - {name: folder, path: in}
          - {name: notes, path: notes, s3: {key: notes}}
          - {name: page, path: page, http: {url: "{{workflow.parameters.url}}/echo/fetched"}}
      outputs: {parameters: [{name: all, valueFrom: {path: all}, globalName: answer}]}
      script: {command: [sh], source: "echo $(cat in/a) $(ls notes) $(cat page) >all"}

apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: failure}
spec:
  entrypoint: main
  onExit: report
  templates:
    - name: main
      retryStrategy: {limit: 1, backoff: {duration: 1s, maxDuration: 2h}}
      script: {command: [sh], source: "seq 2000; exit 3"}
    - name: report
      outputs: {parameters: [{name: said, valueFrom: {path: said.txt}, globalName: answer}]}
      script: {command: [sh], source: "echo {{workflow.status}} >said.txt"}

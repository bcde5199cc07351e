apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: gates}
spec:
  entrypoint: main
  templates:
    - name: main
      parallelism: 1
      steps:
        - - {name: gate, template: gate, withSequence: {count: 5}}
    - name: gate
      suspend: {}

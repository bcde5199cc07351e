apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: mutex}
spec:
  entrypoint: main
  synchronization: {mutexes: [{name: deploy}]}
  templates:
    - name: main
      suspend: {}

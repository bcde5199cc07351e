apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: timer}
spec:
  entrypoint: main
  templates:
    - name: main
      suspend: {duration: 30s}

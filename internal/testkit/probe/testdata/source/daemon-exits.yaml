# A daemon that exits by itself has failed, even with code 0.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: probe}
spec:
  entrypoint: main
  templates:
  - name: main
    daemon: true
    container: {command: ["true"], readinessProbe: {exec: {command: ["false"]}}}

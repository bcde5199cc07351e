# A volume of the workflow may read the output of a task, also for a pod in a template further down.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: probe}
spec:
  entrypoint: main
  volumes: [{name: settings, configMap: {name: "{{tasks.choose.outputs.parameters.name}}"}}]
  templates:
  - name: main
    dag: {tasks: [{name: choose, template: choose}, {name: group, template: group, depends: choose}]}
  - name: choose
    outputs: {parameters: [{name: name, value: blue}]}
    container: {image: alpine, command: ["true"]}
  - name: group
    steps: [[{name: read, template: read}]]
  - name: read
    outputs: {parameters: [{name: port, valueFrom: {path: /tmp/port}}]}
    container: {image: alpine, command: [cp, /settings/port, /tmp/port], volumeMounts: [{name: settings, mountPath: /settings}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: blue}
data: {port: "8080"}

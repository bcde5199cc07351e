apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: memoize}
spec:
  entrypoint: main
  templates:
    - name: main
      memoize: {key: k, cache: {configMap: {name: cache}}}
      outputs: {parameters: [{name: word, valueFrom: {path: word}, globalName: answer}]}
      script: {command: [sh], source: "echo {{workflow.name}} >word"}

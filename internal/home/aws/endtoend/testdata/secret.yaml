apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: secret}
spec:
  entrypoint: main
  templates:
    - name: main
      outputs: {parameters: [{name: length, valueFrom: {path: length}, globalName: answer}]}
      script:
        command: [sh]
        env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
        source: echo "the password is $PASSWORD"; echo ${#PASSWORD} >length

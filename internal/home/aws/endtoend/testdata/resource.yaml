kind: Workflow
spec:
  entrypoint: main
  templates:
  - name: main
    resource:
      action: create
      setOwnerReference: true
      successCondition: data.answer == 42
      manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}, data: {answer: "42"}}'
    outputs:
      parameters: [{name: answer, globalName: answer, valueFrom: {jqFilter: '.metadata.ownerReferences[0].kind + .data.answer'}}]

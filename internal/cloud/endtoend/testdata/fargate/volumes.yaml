apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: volumes}
spec:
  entrypoint: main
  arguments: {parameters: [{name: code, value: "0"}]}
  volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  volumes: [{name: cache, persistentVolumeClaim: {claimName: cache}}]
  templates:
    - name: main
      steps: [[{name: count, template: count}]]
    - name: count
      outputs: {parameters: [{name: all, valueFrom: {path: /tmp/all}, globalName: answer}]}
      script:
        image: "{{workflow.parameters.registry}}/shell"
        volumeMounts: [{name: work, mountPath: /work}, {name: cache, mountPath: /cache}]
        command: [sh]
        source: |
          echo >>/work/lines; echo >>/cache/lines
          echo `wc -l </work/lines` `wc -l </cache/lines` >/tmp/all
          exit {{workflow.parameters.code}}

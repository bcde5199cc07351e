apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: volumes}
spec:
  entrypoint: main
  arguments: {parameters: [{name: last, value: "true"}]}
  volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
  volumes:
    - {name: cache, persistentVolumeClaim: {claimName: cache}}
    - {name: outer, hostPath: {path: /srv}}
    - {name: inner, hostPath: {path: /srv/a/b}}
  templates:
    - name: main
      steps: [[{name: count, template: count}]]
    - name: count
      outputs: {parameters: [{name: all, valueFrom: {path: /tmp/all}, globalName: answer}]}
      script:
        image: "{{workflow.parameters.registry}}/shell"
        volumeMounts:
          - {name: work, mountPath: /work}
          - {name: cache, mountPath: /cache}
          - {name: outer, mountPath: /outer, readOnly: true}
          - {name: inner, mountPath: /inner}
        command: [sh]
        source: |
          echo >>/work/lines; echo >>/cache/lines; echo >>/inner/lines
          echo `wc -l </work/lines` `wc -l </cache/lines` `wc -l </outer/a/b/lines` >/tmp/all
          {{workflow.parameters.last}}

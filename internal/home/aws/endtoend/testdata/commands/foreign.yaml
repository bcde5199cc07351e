apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: foreign}
spec:
  entrypoint: main
  volumes: [{name: cache, persistentVolumeClaim: {claimName: cache}}]
  templates:
    - name: main
      container:
        image: registry.invalid/app:1
        env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: unlisted, key: token}}}]
        volumeMounts: [{name: cache, mountPath: /cache}]

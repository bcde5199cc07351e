apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: files}
spec:
  entrypoint: main
  volumes: [{name: shared, emptyDir: {}}]
  templates:
    - name: main
      dag:
        tasks:
          - {name: write, template: write}
          - name: read
            template: read
            depends: write
            arguments: {artifacts: [{name: folder, from: "{{tasks.write.outputs.artifacts.folder}}"}]}
    - name: write
      timeout: 10h
      outputs: {artifacts: [{name: folder, path: /out}]}
      initContainers:
        - {name: prepare, image: "{{workflow.parameters.registry}}/shell", command: [sh, -c, "printf prepared >/mnt/early/word"], volumeMounts: [{name: shared, mountPath: /mnt/early}]}
      script:
        image: "{{workflow.parameters.registry}}/shell"
        command: [sh]
        resources: {requests: {cpu: 1500m, memory: 1Gi}, limits: {memory: 4500Mi, ephemeral-storage: 50Gi}}
        volumeMounts: [{name: shared, mountPath: /data}]
        env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
        source: |
          # {{=sprig.repeat(20000, "x")}}
          echo "the password is $PASSWORD"; seq 1000
          mkdir /out; echo $(cat /data/word) ${#PASSWORD} >/out/a
    - name: read
      serviceAccountName: python
      inputs: {artifacts: [{name: folder, path: /in/folder}]}
      outputs: {parameters: [{name: all, valueFrom: {path: /tmp/all}, globalName: answer}]}
      container:
        image: "{{workflow.parameters.registry}}/shell"
        command: [sh, -c, "echo $(cat /in/folder/a) $PWD $IMAGE $AWS_PROFILE $AWS_ACCESS_KEY_ID $STILE_TICKET >/tmp/all"]

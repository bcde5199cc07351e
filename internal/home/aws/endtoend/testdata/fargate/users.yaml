apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: users}
spec:
  entrypoint: main
  volumes: [{name: shared, emptyDir: {}}]
  templates:
    - name: main
      steps:
        - - {name: humble, template: humble}
          - {name: root, template: root, continueOn: {error: true}}
    - name: humble
      inputs: {artifacts: [{name: note, path: /in/note, raw: {data: ""}}]}
      outputs: {parameters: [{name: all, valueFrom: {path: /work/all}, globalName: answer}]}
      initContainers:
        - name: other
          image: "{{workflow.parameters.registry}}/humble"
          securityContext: {runAsUser: 4000, runAsGroup: 5000, readOnlyRootFilesystem: true}
          command: [sh, -c, "echo `id -u`:`id -g` >/v/other; touch /tmp/new || echo read-only >/v/root"]
          volumeMounts: [{name: shared, mountPath: /v}]
      script:
        image: "{{workflow.parameters.registry}}/humble"
        securityContext: {runAsNonRoot: true}
        workingDir: /work
        volumeMounts: [{name: shared, mountPath: /v}]
        command: [sh, -e]
        source: |
          echo edited >>/in/note
          echo heard >/dev/stdout
          echo `id -u`:`id -g` $HOME `cat /v/other /in/note /v/root` >all
    - name: root
      container: {image: "{{workflow.parameters.registry}}/shell", command: ["true"], securityContext: {runAsNonRoot: true}}

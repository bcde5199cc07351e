# Check a repository out, then build and test it side by side, in one workspace.
#
#   stile run examples/ci/pipeline.yaml -p repo=https://git.example/shop.git -p registry=registry.example/team
#
# The registry has two images. The entry point of `builder` takes a target, as make does.
# `database` starts a server on $PORT. The secret `registry` has the registry's password, under .dockerconfigjson.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: ci-
spec:
  entrypoint: main
  serviceAccountName: ci.builds
  imagePullSecrets: [{name: registry}]
  arguments:
    parameters:
      - {name: repo}
      - {name: registry}
      - {name: revision, value: main}
      - {name: mode, value: release}
      - {name: port, value: "5432"}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
  podSpecPatch: |
    containers:
      - name: main
        env: [{name: MODE, value: "{{workflow.parameters.mode}}"}]

  templates:
    - name: main
      dag:
        tasks:
          - {name: checkout, template: checkout}
          - {name: build, template: build, depends: checkout}
          - {name: test, template: test, depends: checkout}
          - {name: report, template: report, depends: build && test}

    - name: checkout
      inputs:
        artifacts:
          - name: source
            path: /workspace/source
            git: {repo: "{{workflow.parameters.repo}}", revision: "{{workflow.parameters.revision}}"}
      script:
        image: "{{workflow.parameters.registry}}/builder:1"
        volumeMounts: [{name: workspace, mountPath: /workspace}]
        command: [sh, -eu]
        source: |
          mkdir /workspace/out
          ls /workspace/source

    # With no command, the image's entry point runs.
    - name: build
      container:
        image: "{{workflow.parameters.registry}}/builder:1"
        args: [build]
        workingDir: /workspace/source
        volumeMounts: [{name: workspace, mountPath: /workspace}]

    - name: test
      container:
        image: "{{workflow.parameters.registry}}/builder:1"
        args: [test]
        env: [{name: DATABASE, value: "127.0.0.1:{{workflow.parameters.port}}"}]
        workingDir: /workspace/source
        volumeMounts: [{name: workspace, mountPath: /workspace}]
      sidecars:
        - name: database
          image: "{{workflow.parameters.registry}}/database:1"
          env: [{name: PORT, value: "{{workflow.parameters.port}}"}]

    - name: report
      script:
        image: "{{workflow.parameters.registry}}/builder:1"
        volumeMounts: [{name: workspace, mountPath: /workspace, readOnly: true}]
        command: [sh, -eu]
        source: cat /workspace/out/* >/tmp/report
      outputs:
        parameters:
          - {name: report, valueFrom: {path: /tmp/report}, globalName: answer}
        artifacts:
          - {name: out, path: /workspace/out}

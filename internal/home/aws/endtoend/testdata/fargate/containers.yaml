apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: containers}
spec:
  entrypoint: main
  hostAliases: [{ip: 127.0.0.9, hostnames: [db.test]}]
  volumes: [{name: shared, emptyDir: {}}, {name: keys, secret: {secretName: db}}]
  templates:
    - name: main
      steps:
        - - {name: set, template: set}
          - {name: broken, template: broken, continueOn: {failed: true}}
    - name: set
      outputs: {parameters: [{name: all, valueFrom: {path: /tmp/all}, globalName: answer}]}
      initContainers:
        - name: init
          image: "{{workflow.parameters.registry}}/other"
          command: [sh, -ec, "echo init:$IMAGE >/v/init; mkdir /v/part; echo part >/v/part/word; touch /tmp/of-init"]
          volumeMounts: [{name: shared, mountPath: /v}]
      sidecars:
        - name: side
          image: "{{workflow.parameters.registry}}/other"
          command: [sh, -c, "trap 'echo the sidecar was stopped; exit' TERM; cat /etc/key; touch /v/up; sleep 600 & wait"]
          volumeMounts: [{name: shared, mountPath: /v}, {name: keys, mountPath: /etc/key, subPath: password}]
      containerSet:
        retryStrategy: {retries: "1"}
        containers:
          - name: first
            image: "{{workflow.parameters.registry}}/other"
            command: [sh, -ec, "test -e /tmp/tried || { touch /tmp/tried; exit 1; }; echo first:$IMAGE >/v/first"]
            volumeMounts: [{name: shared, mountPath: /v}]
          - name: main
            image: "{{workflow.parameters.registry}}/shell"
            dependencies: [first]
            volumeMounts: [{name: shared, mountPath: /data, readOnly: true}, {name: shared, mountPath: /home, subPath: part}]
            command: [sh, -c]
            args:
              - |
                until test -e /data/up; do sleep 0.1; done
                echo `cat /data/init /data/first; touch /data/new || echo read-only; cat /home/word
                  grep -q db.test /etc/hosts && echo hosts; test -e /tmp/of-init || echo apart` >/tmp/all
    - name: broken
      container: {image: "{{workflow.parameters.registry}}/shell", command: ["true"]}
      sidecars: [{name: absent, image: "{{workflow.parameters.registry}}/other", command: [absent]}]

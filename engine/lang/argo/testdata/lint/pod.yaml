kind: Workflow
spec:
  entrypoint: main
  dnsConfig: {searches: [corp]} # error: searches is not supported
  volumeClaimTemplates: [{metadata: {name: work}, spec: {dataSource: {name: snapshot}}}] # error: a claim's dataSource is not supported
  synchronization: {mutexes: [{namespace: a}]} # warning: this mutex has no name
  templates:
    - name: main
      dag:
        tasks:
          - {name: hooked, template: nameless, hooks: {running: {expression: "true", template: nameless}}}
          - {name: status, template: harmless, when: "{{tasks.hooked.status}} == Running"} # warning: does not wait for it
          - name: self
            template: hooks
            arguments:
              artifacts:
                - {name: unused, raw: {data: "{{tasks.self.outputs.result}}"}} # warning: reads from itself
                - {name: passed, from: "{{tasks.self.outputs.result}}"} # error: reads from itself
          - {name: patched, template: patched}
          - {name: waits, template: waits}
    - name: nameless
      container: {image: a, volumeMounts: [{mountPath: /a}]} # warning: a volume mount needs name
    - name: harmless
      securityContext: {sysctls: []}
      container: {image: a, tty: false, stdin: true, restartPolicy: Never, readinessProbe: {grpc: {port: 1}}}
    - name: hooks
      initContainers: [{name: proxy, image: a, restartPolicy: Always}] # error: list the container under sidecars
      container:
        image: a
        lifecycle: {postStart: {exec: {command: [a]}}} # error: postStart is not supported
        livenessProbe: {tcpSocket: {host: db, port: 1}} # error: a probe of another host
        env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}] # error: set limits.cpu under resources
    - name: patched
      podSpecPatch: |
        colour: red # warning: unknown field "colour" has no effect
        containers:
          - name: main
            args: [-x] # error: a patch of a script's args
      script: {image: a, source: b}
    - name: waits
      priority: 1 # warning: are ignored: pendingTimeout, priority
      pendingTimeout: 1m # error: use timeout
      synchronization: {mutexes: [{name: a}]}
      container: {image: a}

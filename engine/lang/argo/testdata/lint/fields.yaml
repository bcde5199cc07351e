apiVersion: stile/v2 # error: upgrade it
kind: WorkflowTemplate
metadata: {name: fields}
spec:
  nodeSelector: {any: [thing]} # warning: are ignored: nodeSelector
  maxDepth: 0 # error: from 1 to 10000
  ttlSecondsAfterFinished: 60 # error: write ttlStrategy
  arguments:
    parameters:
    - {name: open}
    - {name: size, value: xl, enum: [s, m]} # error: must be one of its enum
    - {name: list, value: [1]} # warning: is read as empty
  volumes:
  - {name: disk, nfs: {path: /}} # error: nfs is not supported; use emptyDir
  - {name: unmounted, hostPath: {path: /}}
  templates:
  - name: leaf
    timeout: "30" # error: needs a unit
    parallelism: 2 # error: only for steps and dag templates
    retryStrategy:
      retryPolicy: Allways # error: did you mean "Always"?
      limit: many # error: whole number
      until: reslt == "x" # error: did you mean "result"?
    inputs:
      artifacts:
      - {name: a} # error: needs path
      - {name: up, path: ../up} # error: with .. is not supported; give an absolute path
      - {name: twice, path: /t, raw: {data: x}, s3: {key: k}} # warning: raw has no effect, since the artifact also has s3
      - {name: b, path: /b, gcs: {key: k}} # error: gcs is not supported
    outputs:
      parameters:
      - {name: p} # error: needs value or valueFrom
      - {name: q, valueFrom: {parameter: x}} # error: needs valueFrom with path
      - {name: "r-{{workflow.parameters.from-the-caller}}", value: x}
    container:
      imagePullPolicy: Never
      comand: [ls] # error: did you mean "command"?
      args: [1] # error: put it in quotes
      volumeMounts: [{name: disk, mountPath: /d}]
      env:
      - {name: A, valueFrom: {fieldRef: {fieldPath: status.phase}}} # error: is not supported
      - {name: B, valueFrom: {configMapKeyRef: {name: settings, key: colour}}} # warning: did you mean "color"?
      - {name: C, valueFrom: {configMapKeyRef: {name: absent, key: k}}} # warning: ConfigMap "absent" is not found
  - {name: empty} # error: does nothing
  - {name: both, suspend: {}, http: {url: u}} # error: suspend cannot be used together with http
  - {name: cluster, data: {}} # error: data is not supported; list and filter
  - {name: call, lambda: {function: f, payload: "{oops"}} # error: payload must be JSON
  - {name: wait, suspend: {duration: soon}} # error: duration
  - {name: wait, suspend: {}} # error: duplicate template name
  - name: set
    containerSet:
      containers:
      - {name: a, dependencies: [a]} # error: dependency cycle
  - name: loops
    assert: ['isFailed("serail")'] # error: did you mean "serial"?
    steps:
    - - {name: serial, template: wait, withItems: [1], serial: [1, 0]} # error: at least 1 item
      - {name: a, template: wait, serial: 1} # error: serial is only for a loop
      - {name: b, template: wait, withItems: [1], between: wait} # error: needs serial
      - {name: c, template: wait, withItems: [1], withParam: "[]"} # error: cannot be used together
      - {name: d, template: wait, withItems: []} # warning: runs once
      - {name: e, template: wait, withSequence: {count: 1000000000000}} # error: the limit is 1000000
      - {name: f, template: wait, withItems: [1], tolerate: {failed: -1}} # error: tolerate
      - {name: g, template: wait, withItems: [1], stopWhen: "numDone() > 1"} # error: numDone
      - {name: h, template: wait, failedWhen: "outputs.parameters.p == 1"} # error: unknown variable outputs.parameters.p
      - {name: m, template: wait, failedWhen: "asInt(result) > len(sprig.trim(exitCode))"}
      - {name: i, template: wait, rescue: undo} # error: "undo" is not defined
      - {name: j, template: wait, withItem: [1]} # error: did you mean "withItems"?
      - {name: k, template: wait, continueOn: {faild: true}} # warning: did you mean "failed"?
      - {name: l, template: wait, withItems: [no]} # warning: no is read as false
---
kind: ConfigMap
metadata: {name: settings}
data: {color: red}
---
kind: Service # warning: passes over
---
kind: WorkflowTest # error: name it NAME.test.yaml
---
- hosts: all # error: run it with stile play
---
kind: CronWorkflow
metadata: {name: nightly}
spec:
  schedules:
  - "0 3 * * *"
  - "61 * * * *" # error: invalid schedule
  - "0 0 L * *" # error: from L; the fields are
  - TZ=UTC # error: only a time zone
  timezone: Mars/Olympus # error: unknown timezone
  concurrencyPolicy: Never # error: must be one of Allow, Forbid, Replace
  startingDeadlineSeconds: -1 # error: may not be negative
  stopStrategy: {expression: cronworkflow.failed > 3}
  workflowSpec:
    entrypoint: main # error: "main" is not defined

apiVersion: stile/v1
kind: Workflow
metadata: {name: w}
spec:
  entrypoint: main
  arguments: {parameters: [{name: fast, value: "no"}]}
  templates:
    - name: main
      dag:
        tasks:
          - {name: a, template: make}
          - {name: maybe, template: make, depends: a, when: "{{tasks.a.outputs.result}} == go"}
          - {name: either-way, template: say, depends: maybe, arguments: {parameters: [{name: v, value: "{{tasks.maybe.outputs.parameters.fixed}}"}]}}
          - {name: only-then, template: say, depends: maybe.Succeeded}
          - {name: on-failure, template: say, depends: a.Failed || a.Errored}
          - {name: never, template: say, depends: a, when: "{{=workflow.parameters.fast == 'yes' && tasks.a.outputs.result == 'go'}}"}
          - {name: after-never, template: say, depends: never.Succeeded}
          - {name: constant, template: say, depends: a, arguments: {parameters: [{name: v, value: "{{tasks.a.outputs.parameters.fixed}}"}]}}
          - {name: sum, template: say, depends: a, arguments: {parameters: [{name: v, value: "n={{=asInt(tasks.a.outputs.parameters.n) + 1}}"}]}}
          - {name: code, template: say, depends: a, when: "{{tasks.a.exitCode}} == 0"}
          - {name: dice, template: say, arguments: {parameters: [{name: v, value: "{{=sprig.randInt(0, 9)}} {{=now()}} {{workflow.uid}}"}]}}
          - name: each
            template: say
            depends: a
            withParam: "{{tasks.a.outputs.result}}"
            arguments: {parameters: [{name: v, value: "{{item.host}}"}]}
          - {name: counted, template: say, depends: a, withSequence: {count: "{{tasks.a.outputs.parameters.n}}"}}
          - {name: late, template: say, depends: a, after: "{{tasks.a.outputs.result}}"}
          - {name: flip, template: flip}
          - {name: poll, template: poll}
          - name: guarded
            template: make
            rescue: {template: say}
            hooks: {alert: {expression: "tasks.guarded.status == 'Failed'", template: say}}
    - name: flip
      steps:
        - - {name: coin, template: make}
        - - {name: again, template: flip, when: "{{steps.coin.outputs.result}} == tails"}
        - - {name: done, template: say, arguments: {parameters: [{name: v, value: "{{steps.again.status}}"}]}}
    - name: poll
      retryStrategy: {until: "result == 'ready'"}
      http: {url: "http://127.0.0.1:1/ready", successCondition: "response.statusCode == 204"}
    - name: make
      container: {command: [make]}
      outputs:
        parameters:
          - {name: "n", valueFrom: {path: "n"}}
          - {name: fixed, value: "7"}
    - name: say
      inputs: {parameters: [{name: v, default: ""}]}
      container: {command: [echo, "{{inputs.parameters.v}}"]}

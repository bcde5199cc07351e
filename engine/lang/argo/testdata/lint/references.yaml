kind: Workflow
metadata: {name: references}
spec:
  entrypoint: main
  hooks:
    exit: {template: say, expression: "false"} # warning: runs whatever its expression says
  arguments:
    parameters:
    - {name: region, value: north}
    - {name: open} # warning: "open" has no value
  templates:
  - name: say
    inputs: {parameters: [{name: word, default: hi}]}
    outputs: {parameters: [{name: size, globalName: total, valueFrom: {path: /size}}]}
    script:
      command: [sh]
      source: |
        echo {{ inputs.parameters.word }} {{custom.tag}} {{retries}} {{outputs.parameters.size.path}}
        echo {{workflow.creationTimestamp.Y}} {{workflow.outputs.parameters.total}} {{=inputs.parameters.other ?? 1}}
        echo {{inputs.parameters.wrod}} # error: did you mean "inputs.parameters.word"?
        echo {{workflow.parameters.regoin}} # error: did you mean "workflow.parameters.region"?
        echo {{workflow.outputs.parameters.totl}} # error: no output has that globalName
        echo {{steps.a.status}} # error: only the template that holds a step can read from it
        echo {{item.key}} # error: only a step with withItems
        echo {{=inputs.parameters.nothing}} # warning: unknown variable inputs.parameters.nothing
        echo {{=fromJson('1')}} # warning: unknown function fromJson; did you mean "fromJSON"?
        echo {{=sprig.trimm(' ')}} # warning: did you mean "sprig.trim"?
        echo {{=sprig.bcrypt('a')}} # error: sprig.bcrypt is not supported
        echo {{=let on = 1; workflow.parameters.runs-on}} # warning: so write workflow.parameters['runs-on']
  - name: needy
    inputs: {parameters: [{name: word}]}
    suspend: {}
  - name: main
    steps:
    - - {name: a, template: say}
      - {name: b, template: sya} # error: did you mean "say"?
      - {name: c, template: needy} # error: needs the input parameter "word"
      - {name: d, template: say, when: "{{steps.later.status}} == x"} # error: has not ended by then
      - {name: e, template: say, when: "{{steps.a.status}} == x"} # warning: has not ended by then
      - {name: f, template: graph}
    - - {name: later, template: say, when: "{{steps.a.outputs.parameters.size}} > 1"}
      - {name: g, template: say, when: "{{steps.a.outputs.parameters.sise}} > 1"} # error: did you mean "steps.a.outputs.parameters.size"?
      - {name: h, template: say, when: "{{steps.f.outputs.result}} > 1"} # error: the dag template graph has no such output
      - {name: i, template: say, when: "{{tasks.a.status}} == x"} # error: did you mean "steps.a.status"?
      - {name: j, template: say, when: "{{item.b}} == x", withItems: [{a: 1}]} # error: unknown variable {{item.b}}
      - {name: after-j, template: say, when: "{{item.a}} == x"} # warning: only a step with withItems
      - {name: k, template: say, when: "{{item.b}} == x", withParam: "{{steps.a.outputs.result}}"}
      - {name: l, template: say, when: "{{=1 +}}"} # error: 1 +
      - {name: m, template: say, when: "{{={{steps.a.exitCode}} + 1 > 0}}"}
      - {name: o, template: say, when: "(a == b"} # error: when
      - {name: p, templateRef: {name: absent, template: x}} # error: WorkflowTemplate "absent" is not found
      - {name: q, template: say, hooks: {exit: {template: say, expression: "steps.q.status == 'Failed'"}}}
      - {name: r, template: say, hooks: {running: {template: say}}} # error: needs expression
      - {name: a, template: say} # error: duplicate step name "a"
      - {name: s_t, template: say} # error: invalid step name
      - {name: "in-{{workflow.parameters.region}}", template: say}
  - name: graph
    dag:
      target: missing # error: the task "missing" is not defined
      tasks:
      - {name: one, template: say, dependencies: [two]} # error: dependency cycle: one -> two -> one
      - {name: two, template: say, dependencies: [one]}
      - {name: three, template: say, dependencies: [fuor]} # error: did you mean "four"?
      - {name: six, template: say, dependencies: [one || two]} # error: a condition in dependencies is not supported; use depends
      - {name: four, template: say, when: "{{tasks.three.status}} == x"} # error: does not wait for it
      - {name: five, template: say, when: "{{tasks.three.exitCode}} == 0"} # warning: does not wait for it
  - name: enhanced
    dag:
      tasks:
      - {name: one, template: say, continueOn: {failed: true}} # error: continueOn cannot be used in a dag that uses depends
      - {name: two, template: say, depends: one.AllFailed} # error: is no loop
      - {name: three, template: say, depends: "one &&"} # error: depends
      - {name: four, template: say, dependencies: [one]} # error: write depends: one
      - {name: five, template: say, depends: one.Running}
  - {name: borrows, steps: [[{name: a, templateRef: {name: tools, template: get}}]]}
---
kind: WorkflowTemplate
metadata: {name: tools}
spec:
  arguments: {parameters: [{name: url, value: u}]}
  templates:
  - {name: get, http: {url: "{{workflow.parameters.url}}"}} # error: declare it in the workflow that is run

package main

import "testing"

const exclusive = `
apiVersion: stile/v1
kind: Workflow
metadata: {generateName: exclusive-}
spec:
  entrypoint: main
  arguments: {parameters: [{name: then, value: ""}]}
  templates:
  - name: main
    synchronization: {mutexes: [{name: database}]}
    script:
      command: [sh]
      source: |
        cd "$WORK"
        echo {{workflow.name}} >> trace
        {{workflow.parameters.then}}
`

func TestMutexAcrossProcesses(t *testing.T) {
	for name, release := range map[string]func(holder, waiter *process){
		"its holder ends": func(holder, _ *process) {
			holder.write("go", "")
			holder.expectExit(0)
		},
		"its holder is killed, and then stopped": func(holder, waiter *process) {
			holder.kill()
			waiter.awaitLine("stile stop holder")
			holder.expectFile("trace", "holder\n")
			holder.run(0, "stop", "holder")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			p.write("exclusive.yaml", exclusive)
			leash := p.newLeash()
			holder := p.start("run", "exclusive.yaml", "--name", "holder", "-p", "then=echo > leash; until [ -e go ]; do sleep 0.02; done")
			leash.awaitHeld()

			waiter := p.start("run", "exclusive.yaml", "--name", "waiter")
			waiter.awaitLine("waiting for mutex/")
			expectText(t, p.run(0, "get", "waiter"), "database")
			p.expectFile("trace", "holder\n")

			release(holder, waiter)
			waiter.expectExit(0)
			p.expectFile("trace", "holder\nwaiter\n")
		})
	}
}

func TestMemoizeAcrossRuns(t *testing.T) {
	p := newPlace(t)
	p.write("memo.yaml", `
apiVersion: stile/v1
kind: Workflow
metadata: {generateName: memo-}
spec:
  entrypoint: main
  arguments: {parameters: [{name: key}]}
  templates:
  - name: main
    memoize: {key: "{{workflow.parameters.key}}", cache: {configMap: {name: answers}}}
    container: {command: [sh, -c, 'echo {{workflow.name}} | tee -a "$WORK/trace" > by']}
    outputs: {parameters: [{name: by, valueFrom: {path: by}}]}
`)
	p.run(0, "run", "memo.yaml", "--name", "one", "-p", "key=a")
	p.run(0, "delete", "one")
	again := p.run(0, "run", "memo.yaml", "--name", "two", "-p", "key=a", "-o", "json")
	expectText(t, again, `"reason": "Cached"`)
	expectText(t, again, `"value": "one"`)
	p.run(0, "run", "memo.yaml", "--name", "three", "-p", "key=b")
	p.expectFile("trace", "one\nthree\n")
}

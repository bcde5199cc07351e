package main

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAStepThatEndedWhileStileWasPausedDoesNotTimeOut(t *testing.T) {
	const limit = 3 * time.Second
	for name, spec := range map[string]string{
		"its timeout":        "  templates: [{name: main, timeout: 3s, script: *wait}]",
		"the run's deadline": "  activeDeadlineSeconds: 3\n  templates: [{name: main, steps: [[{name: a, template: a}]]}, {name: a, script: *wait}]",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			script := `{command: [sh], source: 'echo begun; until [ -e "$WORK/go" ]; do sleep 0.02; done'}`
			p.write("w.yaml", "apiVersion: stile/v1\nkind: Workflow\nmetadata: {name: w}\nspec:\n  entrypoint: main\n"+
				strings.Replace(spec, "*wait", script, 1))
			run := p.start("run", "w.yaml", "--log")
			run.awaitLine("begun")
			p.must(run.cmd.Process.Signal(syscall.SIGSTOP))
			p.write("go", "")
			time.Sleep(limit + time.Second/2) // the limit has to pass
			p.must(run.cmd.Process.Signal(syscall.SIGCONT))
			run.expectExit(0)
		})
	}
}

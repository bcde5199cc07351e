package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestWhatAStepPrintedOutlastsItsProcess(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "kill -9": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			p.write("three.yaml", strings.Replace(threeSteps, "until [", "echo after; until [", 1))
			leash := p.newLeash()
			run := p.start("run", "three.yaml", "--log", "-p", "prelude=echo before; printf unended")
			leash.awaitHeld()
			run.awaitLine("before")
			for began := time.Now(); !strings.Contains(p.run(0, "logs", "three"), "unended"); {
				if time.Since(began) > patience {
					t.Fatal("the output of a running step is not shown")
				}
			}
			p.must(run.cmd.Process.Signal(signal))
			_ = run.cmd.Wait()
			leash.awaitDropped()
			expectText(t, p.run(0, "logs", "three", "--no-prefix"), "before\nunended\n")

			p.write("go", "")
			p.run(0, "continue", "three")
			const want = "before\nunended\nstile: the step started again here, as attempt 2\nafter\n"
			for _, flags := range [][]string{nil, {"--follow"}} {
				if got := p.run(0, append([]string{"logs", "three", "--no-prefix"}, flags...)...); got != want {
					t.Errorf("logs %v gives %q, want %q", flags, got, want)
				}
			}
			if left := p.blobs("runs/*/output-*"); len(left) != 1 {
				t.Errorf("only the first attempt's output should be left, not %q", left)
			}
		})
	}
}

func TestACutLogOrArtifactIsAnError(t *testing.T) {
	p := newPlace(t)
	p.write("w.yaml", `
apiVersion: stile/v1
kind: Workflow
metadata: {name: w}
spec:
  entrypoint: main
  templates:
  - name: main
    script: {command: [sh], source: "seq 10000 | tee f"}
    outputs: {artifacts: [{name: f, path: f, archive: {none: {}}}]}
`)
	p.run(0, "run", "w.yaml")
	p.must(os.Truncate(p.blobs("runs/*/attempts/*/log")[0], 1000))
	p.must(os.Truncate(p.blobs("runs/*/attempts/*/artifacts/f")[0], 1000))
	expectText(t, p.run(1, "logs", "w"), "damaged")
	expectText(t, p.run(1, "cp", "w", "copies"), "damaged")
}

func TestAKilledProcessLeavesNoFileOfItsSteps(t *testing.T) {
	p := newPlace(t)
	p.write("three.yaml", threeSteps)
	leash := p.newLeash()
	run := p.start("run", "three.yaml")
	leash.awaitHeld()
	folders := func() []string {
		found, _ := filepath.Glob(filepath.Join(p.dir, ".home", "work", "*", "work-*"))
		return found
	}
	if len(folders()) == 0 {
		t.Fatal("the step has no folder")
	}
	run.kill()
	for began := time.Now(); len(folders()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("%q are left", folders())
		}
	}
}

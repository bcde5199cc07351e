package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

var kills = flag.Int("kills", 12, "how often TestKillsAtRandomMoments kills a run")

// Each step notes its name. One that kills lose three times gets a new attempt.
const busyWorkflow = `
apiVersion: stile/v1
kind: Workflow
metadata: {name: busy}
spec:
  entrypoint: main
  templates:
  - name: main
    parallelism: 4
    steps: [[{name: each, template: pair, withSequence: {count: 30}}]]
  - name: pair
    steps: [[{name: a, template: note}], [{name: b, template: note}]]
  - name: note
    retryStrategy: {retryPolicy: OnError}
    container: {command: [sh, -c, 'echo "$STILE_NODE" >> "$WORK/$STILE_RUN.trace"; sleep 0.01']}
`

func TestKillsAtRandomMoments(t *testing.T) {
	p := newPlace(t)
	p.write("busy.yaml", busyWorkflow)
	random := rand.New(rand.NewPCG(1, 1))
	runs, left := 0, *kills
	for ; left > 0; runs++ {
		left -= killUntilDone(p, fmt.Sprint("busy-", runs), left, random)
	}
	t.Logf("%d kills over %d runs", *kills, runs)
}

// killUntilDone starts a run and continues it to its end, with at most so many kills. It returns how many there were.
func killUntilDone(p place, name string, most int, random *rand.Rand) (kills int) {
	// recorded has, for each step that is known to have succeeded, how often it had run by then.
	recorded := map[string]int{}
	for args := []string{"run", "busy.yaml", "--name", name}; ; args = []string{"continue", name} {
		process := p.start(args...)
		if kills < most {
			time.AfterFunc(time.Duration(random.IntN(300))*time.Millisecond, func() { _ = process.cmd.Process.Kill() })
		}
		printed, _ := io.ReadAll(process.output)
		_ = process.cmd.Wait()
		if process.cmd.ProcessState.ExitCode() == killed {
			kills++
		} else if !process.cmd.ProcessState.Success() {
			p.t.Fatalf("%v failed:\n%s", args, printed)
		}
		run, stored := p.get(name)
		trace, _ := os.ReadFile(filepath.Join(p.dir, name+".trace"))
		if !stored {
			if len(trace) > 0 || strings.Contains(string(printed), name) {
				p.t.Fatalf("%s was acknowledged or begun, and is gone:\n%s", name, printed)
			}
			return kills
		}
		checkAgainstTrace(p, run, string(trace), recorded)
		if run.Status.Phase.Terminal() {
			if run.Status.Phase != model.Succeeded || len(recorded) != 60 {
				p.t.Fatalf("%s is %s, after %d of 60 steps", name, run.Status.Phase, len(recorded))
			}
			return kills
		}
	}
}

func checkAgainstTrace(p place, run *view.Run, trace string, recorded map[string]int) {
	succeeded := 0
	for _, n := range run.Status.Nodes {
		if n.Type != model.KindPod || n.Phase != model.Succeeded {
			continue
		}
		times := strings.Count(trace, n.Name+"\n")
		if before, known := recorded[n.Name]; times == 0 || known && times != before {
			p.t.Fatalf("%s has run %d times, and had run %d times when its result was recorded", n.Name, times, before)
		}
		recorded[n.Name] = times
		succeeded++
	}
	if succeeded < len(recorded) {
		p.t.Fatalf("%d recorded results are gone", len(recorded)-succeeded)
	}
}

func (p place) get(name string) (run *view.Run, stored bool) {
	process := p.start("get", name, "-o", "json")
	printed, _ := io.ReadAll(process.output)
	if process.cmd.Wait() != nil {
		expectText(p.t, string(printed), "no run named")
		return nil, false
	}
	p.must(json.Unmarshal(printed, &run))
	return run, true
}

func TestAFullDiskLosesNothing(t *testing.T) {
	p := newPlace(t)
	unshare := testenv.Tool(t, "unshare")
	if output, err := exec.Command(unshare, "-rm", "mount", "-t", "tmpfs", "none", p.dir).CombinedOutput(); err != nil {
		testenv.Missing(t, "this test needs to mount a small disk in a namespace of its own: %s", output)
	}
	p.write("fill.yaml", `
apiVersion: stile/v1
kind: Workflow
metadata: {name: fill}
spec:
  entrypoint: main
  templates:
  - name: main
    steps:
    - [{name: first, template: sh, arguments: {parameters: [{name: do, value: "true"}]}}]
    - [{name: second, template: sh, arguments: {parameters: [{name: do, value: 'mkdir "$WORK/once" && cat /dev/zero > "$STILE_HOME/filler"'}]}}]
    - [{name: third, template: sh, arguments: {parameters: [{name: do, value: "true"}]}}]
  - name: sh
    inputs: {parameters: [{name: do}]}
    container: {command: [sh, -c, 'echo {{steps.name}} >> "$WORK/trace"; {{inputs.parameters.do}}; true']}
`)
	script := exec.Command(unshare, "-rm", "sh", "-c", `
		mkdir "$STILE_HOME" && mount -t tmpfs -o size=4m none "$STILE_HOME" || exit
		stile run fill.yaml; echo "run exits $?"
		rm "$STILE_HOME/filler"
		stile continue fill; echo "continue exits $?"`)
	script.Dir, script.Env = p.dir, environment(p.dir)
	output, _ := script.CombinedOutput()
	for _, want := range []string{"disk is full", "stile continue fill", "run exits 1", "continue exits 0"} {
		expectText(t, string(output), want)
	}
	p.expectFile("trace", "first\nsecond\nsecond\nthird\n")
}

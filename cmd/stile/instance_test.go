package main

import (
	"encoding/json"
	"flag"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/internal/service/instance"
	"github.com/stile-workflows/stile/internal/testkit/instancetest"
)

var lives = flag.Uint64("lives", 2, "how many seeds TestInstanceSurvivesKills tries")

// TestInstanceSurvivesKills repeats each act of the scenario until no kill cuts it short.
func TestInstanceSurvivesKills(t *testing.T) {
	t.Parallel()
	for seed := range *lives {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			p, random, kills := newPlace(t), rand.New(rand.NewPCG(seed, 0)), 0
			for name, text := range instancetest.Packages() {
				p.write(name, text)
			}
			p.must(os.MkdirAll(filepath.Join(p.dir, "world", instancetest.Name), 0o700))
			began := time.Now()
			p.run(0, "instance", "list")
			startup := time.Since(began)
			for _, act := range instancetest.Acts {
				// The window widens, so that kills fall all over an act, on a machine of any speed.
				for window := startup; p.killedWithin(act, time.Duration(random.Int64N(int64(window)))); window += window / 5 {
					kills++
				}
				act.Check(t, p.instance())
				if got := p.world(); !slices.Equal(got, act.Paths) {
					t.Fatalf("after %+v and %d kills, the folders are %q", act, kills, got)
				}
			}
			t.Logf("%d kills", kills)
			if kills == 0 {
				t.Error("nothing was killed")
			}
		})
	}
}

func (p place) killedWithin(act instancetest.Act, delay time.Duration) bool {
	args := []string{"instance", "delete", instancetest.Name}
	if act.File != "" {
		args = []string{"instance", "apply", instancetest.Name, act.File, "-p", "dir=" + filepath.Join(p.dir, "world")}
	}
	for _, pair := range act.Set {
		args = append(args, "-p", pair)
	}
	run := p.start(args...)
	timer := time.AfterFunc(delay, func() { _ = run.cmd.Process.Kill() })
	defer timer.Stop()
	output, _ := io.ReadAll(run.output)
	_ = run.cmd.Wait()
	switch status := run.cmd.ProcessState.ExitCode(); {
	case status == killed:
		return true
	case strings.Contains(string(output), "it has been lost"):
		return true // one step was killed so often that its plan failed, which the same command mends
	case act.Refusal != "":
		expectText(p.t, string(output), act.Refusal)
	case act.Phase == instance.Succeeded && status != 0:
		p.t.Fatalf("%v exited with %d:\n%s", args, status, output)
	case act.Phase == instance.DeleteFailed:
		expectText(p.t, string(output), "its cleanup failed")
	}
	return false
}

func (p place) instance() (found *instance.Instance) {
	var all []instance.Instance
	p.must(json.Unmarshal([]byte(p.run(0, "instance", "list", "-o", "json")), &all))
	if len(all) > 0 {
		p.must(json.Unmarshal([]byte(p.run(0, "instance", "get", instancetest.Name, "-o", "json")), &found))
	}
	return found
}

// world lists the folders that the scenario's items are.
func (p place) world() (paths []string) {
	p.must(fs.WalkDir(os.DirFS(filepath.Join(p.dir, "world")), instancetest.Name, func(path string, _ fs.DirEntry, err error) error {
		if path != instancetest.Name {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

const hanging = `
kind: Package
metadata: {name: hanging}
spec:
  version: "1"
  parameters: [{name: size, default: 1, trigger: resize}]
  items: [{name: a, apply: up, delete: note}]
  plans: {resize: {phases: [{name: only, steps: [{name: only, template: note}]}]}}
  templates:
  - {name: note, container: {command: [sh, -c, 'echo {{instance.plan}} >> "$WORK/trace"']}}
  - {name: up, container: {command: [sh, -c, 'cd "$WORK"; echo up >> trace; if mkdir hung; then exec 3> leash; echo >&3; exec sleep 600; fi']}}
`

func hangInDeploy(p place) (*process, leash) {
	p.write("hanging.yaml", hanging)
	l := p.newLeash()
	run := p.start("instance", "apply", "x", "hanging.yaml")
	l.awaitHeld()
	return run, l
}

func TestAPlanWhoseProcessDiedIsFinishedBeforeAnother(t *testing.T) {
	p := newPlace(t)
	run, leash := hangInDeploy(p)
	expectText(t, p.run(2, "instance", "apply", "x", "hanging.yaml", "-p", "size=2"), "the plan deploy of the instance x is in progress")
	run.kill()
	leash.awaitDropped()
	expectText(t, p.run(0, "instance", "apply", "x", "hanging.yaml", "-p", "size=2"), "taken up first")
	p.expectFile("trace", "up\nup\nresize\n")
}

func TestDeletionDisplacesAPlanOfAnotherProcess(t *testing.T) {
	p := newPlace(t)
	run, _ := hangInDeploy(p)
	expectText(t, p.run(0, "instance", "delete", "x"), "instance x is deleted")
	expectText(t, run.expectExit(1), "displaced by the plan cleanup")
	p.expectFile("trace", "up\ncleanup\n")
}

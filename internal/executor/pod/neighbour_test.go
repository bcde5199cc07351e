package pod

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/layout"
)

// withNeighbour returns a rig that leads a task, whose second container is served until kill is called.
func withNeighbour(t *testing.T, changes ...func(*Config)) (r *rig, kill func()) {
	dir, err := os.MkdirTemp("", "task") // A socket's path must be short.
	must(t, err)
	ctx, kill := context.WithCancel(t.Context())
	served := make(chan error)
	go func() {
		served <- ServeLeader(ctx, dir, layout.Name(1), []string{"PATH=" + os.Getenv("PATH"), "MINE=next door"})
	}()
	t.Cleanup(func() {
		must(t, <-served)
		must(t, os.RemoveAll(dir))
	})
	return newRig(t, RuntimeHost, append(changes, func(c *Config) { c.InImage, c.WorkDir = true, dir })...), kill
}

func TestANeighbourRunsItsOwnCommand(t *testing.T) {
	t.Parallel()
	r, _ := withNeighbour(t)
	other := shell(`echo "$MINE $P" >&2; exit 3`)
	other.Env = []model.EnvVar{{Name: "P", Secret: &model.KeyRef{Name: "db", Key: "password"}}}
	task := r.task(shell("echo $MINE"), named("other", other, model.MainContainer))
	task.Action.Pod.SetRetries = "1"
	result := r.run(task)
	r.expect(result, model.Failed, model.ReasonExitCode, "container other: exit code 3")
	if log := r.printed(result); !strings.HasPrefix(log, "inherited\n") || strings.Count(log, "next door") != 2 || strings.Contains(log, password) {
		t.Errorf("the log is %q, want the leader's line, and then two masked ones of the other", log)
	}
}

func TestANeighbourThatEndsHidesTheOutcome(t *testing.T) {
	t.Parallel()
	printed, follow := following()
	r, kill := withNeighbour(t, follow)
	go func() {
		<-printed
		kill()
	}()
	result := r.run(r.task(shell("true"), named("other", shell("echo up; exec sleep 600"))))
	r.expect(result, model.Error, model.ReasonLost, "container other: stile's agent in it does not answer")
}

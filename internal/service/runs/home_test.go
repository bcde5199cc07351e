package runs_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/driver"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

const exitWithParameter = `
  arguments: {parameters: [{name: code, value: "0"}]}
  templates:
  - name: main
    steps:
    - [{name: one, template: do}]
    - [{name: two, template: do, arguments: {parameters: [{name: a, value: "exit {{workflow.parameters.code}}"}]}}]`

// home drives a run only when the test says so.
type home struct {
	*testing.T
	*runs.Service
	workflowtest.IdleHome
	runs *journal.Runs
	// ended is a run's last effect.
	ended func()
	// observe sees each pass, once that is in the journal and before it is in the summary.
	observe func(*model.State, *model.Effects)

	mu        sync.Mutex
	startErr  error
	started   []string
	performed []string
}

func newHome(t *testing.T) *home {
	h := &home{T: t, runs: journal.New(workflowtest.Storage(t)), ended: func() {}}
	h.Service = runs.New(runs.Config{Runs: h.runs, Home: h})
	return h
}

// Admit hides that of the service, which asks its home.
func (h *home) Admit(*model.Program) []model.Problem { return nil }

func (h *home) Ended(context.Context, *model.State) error {
	h.ended()
	return nil
}

func (h *home) Start(_ context.Context, id model.RunID, generation int) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = append(h.started, fmt.Sprint(id, "/", generation))
	return h.startErr
}

func (h *home) Execute(_ context.Context, task *model.Task, _ func(string)) model.Result {
	h.performed = append(h.performed, task.Name)
	result, _, _ := enginetest.Perform(task)
	return result
}

func (h *home) launch(spec string, launch runs.Launch) journal.Summary {
	h.Helper()
	launch.Program = enginetest.Compile(h, spec)
	run, err := h.Launch(h.Context(), launch)
	h.expect(err, nil)
	return run
}

func (h *home) drive(id model.RunID) *model.State {
	h.Helper()
	d := driver.Driver{Runs: h.runs, Executor: h, Home: h, Capacity: 1, Poll: time.Hour}
	outcome, err := d.Drive(h.Context(), id, driver.Options{Patience: time.Millisecond, Observe: h.observe})
	h.expect(err, nil)
	return outcome.State
}

func (h *home) expect(err, want error) {
	h.Helper()
	if !errors.Is(err, want) {
		h.Fatalf("got error %v, want %v", err, want)
	}
}

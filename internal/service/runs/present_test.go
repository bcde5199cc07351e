package runs_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/driver/lock"
	"github.com/stile-workflows/stile/internal/service/runs"
)

func TestAWaiterIsNotShownAsItsOwnHolder(t *testing.T) {
	h := newHome(t)
	run := h.launch(`
  templates:
  - {name: main, steps: [[{name: loop, template: locked, withItems: [1, 2]}]]}
  - {name: locked, synchronization: {mutexes: [{name: m}]}, container: {command: [do]}}`, runs.Launch{Name: "w"})
	var messages []string
	// The first item gets the lock before the journal can say so.
	h.observe = func(state *model.State, effects *model.Effects) {
		if messages != nil {
			return
		}
		locks := lock.New(h.runs, func(context.Context, model.RunID) (bool, error) { return true, nil })
		_, err := locks.For(&state.Submission).Sync(t.Context(), 0, effects.Locks)
		h.expect(err, nil)
		shown, err := h.Get(t.Context(), "w", runs.NodePage{})
		h.expect(err, nil)
		for _, node := range shown.Status.Nodes {
			if node.Message != "" {
				messages = append(messages, node.DisplayName+": "+node.Message)
			}
		}
	}
	h.drive(run.ID)
	slices.Sort(messages)
	want := []string{"loop(0:1): waiting for mutex/m", "loop(1:2): waiting for mutex/m (held by loop(0:1))"}
	if !slices.Equal(messages, want) {
		t.Errorf("got %q, want %q", messages, want)
	}
}

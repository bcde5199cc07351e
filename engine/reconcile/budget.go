package reconcile

import (
	"fmt"

	"github.com/stile-workflows/stile/engine/expand"
)

// tolerate fills the tags of a failure budget, and checks it.
func (s scope) tolerate(written string) (string, error) {
	text, err := s.render(written)
	if err == nil && written != "" {
		_, err = expand.Share(text, 0, expand.RoundDown)
	}
	if err != nil {
		return "", fmt.Errorf("tolerate: %w", err)
	}
	return text, nil
}

// budgetOf returns how many of total may fail, by a text that tolerate returned.
func budgetOf(tolerate string, total int) int {
	budget, _ := expand.Share(tolerate, total, expand.RoundDown)
	return budget
}

// overBudget reports whether more of a template's calls have failed than may. A
// loop counts as its items, so that one failure allowed does not tolerate them all.
// If it failed, so did those that it never tried.
func (t *tree) overBudget(frame *node) bool {
	g := t.groupOf(frame)
	if frame.Tolerate == "" || g.calls.Failed == 0 {
		return g.calls.Failed > 0
	}
	failed, total := g.calls.Failed, len(t.layoutOf(frame).places)
	for _, n := range g.loops {
		items, tally := n.loop().items.Len(), &n.family().tally
		total += items - 1
		if n.Status.Outcome.Unsuccessful() && !n.Status.Ignored {
			failed += max(tally.Failed+items-tally.Started(), 1) - 1
		}
	}
	return failed > budgetOf(frame.Tolerate, total)
}

// failedFast returns the failure after which a failFast template starts nothing new, or nil.
func (t *tree) failedFast(frame *node) *node {
	if !t.template(frame).Group.FailFast || frame.Tolerate != "" && !t.overBudget(frame) {
		return nil
	}
	return t.groupOf(frame).failure
}

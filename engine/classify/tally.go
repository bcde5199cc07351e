// Package classify sorts the children of a group into succeeded, failed,
// running, runnable and pending, at a cost proportional to what changes.
//
// It is not promised to other modules: use package engine.
package classify

import "github.com/stile-workflows/stile/engine/model"

// Tally counts the children that have been started, by how they stand.
type Tally struct {
	Running   int
	Succeeded int
	// Skipped also counts the omitted.
	Skipped int
	// Failed counts Failed and Error, but for those that continueOn lets pass, which are Ignored.
	Failed  int
	Ignored int
}

// Start counts a new child.
func (t *Tally) Start() { t.Running++ }

// End counts the outcome of a child that Start counted.
func (t *Tally) End(outcome model.Phase, ignored bool) {
	t.Running--
	switch {
	case outcome == model.Succeeded:
		t.Succeeded++
	case !outcome.Unsuccessful():
		t.Skipped++
	case ignored:
		t.Ignored++
	default:
		t.Failed++
	}
}

// Started counts all the children that are no longer pending.
func (t *Tally) Started() int {
	return t.Running + t.Succeeded + t.Skipped + t.Failed + t.Ignored
}

// Unsuccessful counts the failures, ignored or not.
func (t *Tally) Unsuccessful() int { return t.Failed + t.Ignored }

// Exceeds reports whether the failures are beyond a budget. Nil allows none.
func (t *Tally) Exceeds(budget *int) bool {
	if budget == nil {
		return t.Failed > 0
	}
	return t.Failed > *budget
}

// Package lang joins the front ends to the reconciler. The packages below it compile each language's files to a model.Program.
//
// It is not promised to other modules: use package engine.
package lang

import (
	"github.com/stile-workflows/stile/engine/lang/ansible/play"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/reconcile"
)

// Run reconciles one run.
type Run = reconcile.Run

// Load takes over a run's state, with the dialect that its program needs.
func Load(state *model.State) (*Run, error) {
	playbook := state.Submission.Program.Playbook
	if playbook == nil {
		return reconcile.Load(state, nil)
	}
	dialect, err := play.New(playbook)
	if err != nil {
		return nil, err
	}
	return reconcile.Load(state, dialect)
}

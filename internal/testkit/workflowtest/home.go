package workflowtest

import (
	"context"

	"github.com/stile-workflows/stile/engine/model"
)

// IdleHome is a home that admits every program and starts nothing. Embed it, and override what the test is about.
type IdleHome struct{}

// Admit finds no problem.
func (IdleHome) Admit(*model.Program) []model.Problem { return nil }

// Start does nothing.
func (IdleHome) Start(context.Context, model.RunID, int) error { return nil }

// Wake does nothing.
func (IdleHome) Wake(context.Context, model.RunID) error { return nil }

// Alive says that every run is.
func (IdleHome) Alive(context.Context, model.RunID) (bool, error) { return true, nil }

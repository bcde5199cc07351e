package reconcile_test

import (
	"time"

	"github.com/stile-workflows/stile/engine/lang"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/rehearsal"
)

// conditions are those under which a test rehearses a run. All but Reload are a rehearsal.World's.
type conditions struct {
	Perform  func(*model.Task) (model.Result, time.Duration, error)
	Observe  func(time.Time, *model.Effects) []rehearsal.DelayedEvent
	Capacity int
	// Reload loads the state afresh before every step, as a new driver would.
	Reload bool
}

func (c conditions) run(state *model.State, start time.Time) error {
	world := rehearsal.World{Perform: c.Perform, Observe: c.Observe, Capacity: c.Capacity}
	if !c.Reload {
		_, err := rehearsal.Run(state, start, world)
		return err
	}
	for r := rehearsal.New(state, start, world); ; {
		run, err := lang.Load(state)
		if err != nil {
			return err
		}
		if ended, err := r.Step(run); ended || err != nil {
			return err
		}
	}
}

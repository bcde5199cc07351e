package simulation

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/home/aws/machine"
	"github.com/stile-workflows/stile/internal/home/aws/sweep"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// sweepWhileOpen is the timer, which may deliver its event twice.
func (a *aws) sweepWhileOpen() {
	once := func() {
		p := a.spawn()
		defer p.crash()
		home := &awsHome{aws: a, p: p}
		_, _ = (&sweep.Sweeper{Runs: p.runs, Machine: home, Home: home}).Sweep(p.life)
	}
	for a.over.Err() == nil {
		time.Sleep(sweep.Interval)
		if open, _ := a.truth.Open.List(a.over, store.Query{}); len(open) == 0 && !a.attended.Load() {
			return
		}
		if a.strikes(repeat) {
			a.busy.Go(once)
		}
		once()
	}
}

// Running implements sweep.Machine. It often misses an execution, and may list one that has ended.
func (h *awsHome) Running(context.Context) (map[string]bool, error) {
	return read(h.p, func() (map[string]bool, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		running := map[string]bool{}
		for name, fate := range h.executions {
			running[name] = fate == machine.Live && h.chance(0.5) || fate == machine.Broken && h.strikes(staleAnswer)
		}
		return running, nil
	})
}

// Fate implements sweep.Machine. It may deny an execution that is alive.
func (h *awsHome) Fate(_ context.Context, id model.RunID, generation int) (machine.Fate, error) {
	return read(h.p, func() (machine.Fate, error) {
		if h.strikes(staleAnswer) {
			return machine.Missing, nil
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		return cmp.Or(h.executions[machine.ExecutionName(id, generation)], machine.Missing), nil
	})
}

func TestItCatchesAStackWithoutItsSweep(t *testing.T) {
	expectCaught(t, "open: true", func(a *aws) { a.timer.Do(func() {}) })
}

package metrics

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/lang"
	"github.com/stile-workflows/stile/engine/model"
)

// Whatever a run does, and whichever attempts are lost, the samples of its passes add up to its final state.
func TestSamplesAddUpToTheRun(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		state := &model.State{Submission: model.Submission{Name: "w", Program: enginetest.CompileFile(t, enginetest.Random(random))}}
		run, err := lang.Load(state)
		if err != nil {
			t.Fatal(err)
		}
		got, want := map[string]float64{}, map[string]float64{runsStarted.Name: 1, runsEnded.Name: 1}
		var inFlight []model.Task
		for pass := (model.Pass{Now: time.Unix(1, 0), Capacity: 4}); !state.Status().Phase.Terminal(); pass.Now = pass.Now.Add(time.Minute) {
			effects := run.Reconcile(pass)
			for _, sample := range OfPass(state, &effects) {
				got[sample.Name] += sample.Number
			}
			want[attempts.Name] += float64(len(effects.Start))
			inFlight, pass.Events = append(inFlight, effects.Start...), answers(&effects)
			if len(inFlight) > 0 {
				pass.Events, inFlight = append(pass.Events, outcome(&inFlight[0], random)), inFlight[1:]
			}
		}
		want[stepsEnded.Name] = float64(state.Counts().Ended())
		want[runSeconds.Name] = state.Status().FinishedAt.Sub(state.Status().StartedAt).Seconds()
		for _, n := range state.Nodes {
			want[lostAttempts.Name] += float64(n.Status.Losses)
		}
		for name, number := range want {
			if got[name] != number {
				t.Errorf("seed %d: %s is %v, want %v", seed, name, got[name], number)
			}
		}
	}
}

// answers grants every lock, and recalls nothing.
func answers(effects *model.Effects) (events []model.Event) {
	for _, id := range effects.Recall {
		events = append(events, model.Event{Kind: model.EventRecalled, Node: id})
	}
	for _, demand := range effects.Locks {
		for _, waiter := range demand.Waiters {
			events = append(events, model.Event{Kind: model.EventGranted, Node: waiter.Node})
		}
	}
	return events
}

func outcome(task *model.Task, random *rand.Rand) model.Event {
	if random.IntN(10) == 0 {
		return model.Event{Kind: model.EventLost, Node: task.Node, Attempt: task.Attempt}
	}
	result, _, _ := enginetest.Perform(task)
	return model.Event{Kind: model.EventFinished, Node: task.Node, Attempt: task.Attempt, Result: &result}
}

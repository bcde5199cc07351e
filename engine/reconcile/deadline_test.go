package reconcile_test

import (
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/lang"
	"github.com/stile-workflows/stile/engine/model"
)

// The second pass comes an hour late, with the results of all that the first started.
func TestWhatEndedInTimeDoesNotTimeOutInALatePass(t *testing.T) {
	for name, c := range map[string]struct {
		steps string
		want  model.Reason
	}{
		"the last step":               {"[[{name: a, template: do}]]", model.ReasonCompleted},
		"a suspension":                {"[[{name: a, template: short}]]", model.ReasonCompleted},
		"a step with more to follow":  {"[[{name: a, template: do}], [{name: b, template: do}]]", model.ReasonTimedOut},
		"a suspension that ends late": {"[[{name: a, template: long}]]", model.ReasonTimedOut},
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(enginetest.Compile(t, `
  activeDeadlineSeconds: 10
  templates:
  - {name: main, steps: `+c.steps+`}
  - {name: short, timeout: 3s, suspend: {duration: 1s}}
  - {name: long, suspend: {duration: 11s}}
`))
			run, err := lang.Load(state)
			if err != nil {
				t.Fatal(err)
			}
			var events []model.Event
			for _, task := range run.Reconcile(model.Pass{Now: epoch, Capacity: 1}).Start {
				result := &model.Result{Verdict: model.Verdict{Phase: model.Succeeded}}
				events = append(events, model.Event{Kind: model.EventFinished, Node: task.Node, Attempt: task.Attempt, Result: result})
			}
			effects := run.Reconcile(model.Pass{Now: epoch.Add(time.Hour), Capacity: 1, Events: events})
			if got := state.Status().Verdict; got.Reason != c.want || len(effects.Start) > 0 {
				t.Errorf("the run is %+v and starts %d steps; want %s and none", got, len(effects.Start), c.want)
			}
		})
	}
}

func TestAnEndlessRecursionEndsEarlyWhateverCarriesItOn(t *testing.T) {
	for name, spec := range map[string]string{
		"a retry": `
  templates:
  - {name: main, retryStrategy: {limit: 3}, steps: [[{name: again, template: main}]]}`,
		"a retry in the exit handler": `
  onExit: bye
  templates:
  - {name: main, steps: [[{name: a, template: do}]]}
  - {name: bye, retryStrategy: {retryPolicy: Always}, steps: [[{name: again, template: bye}]]}`,
		"continueOn": `
  templates:
  - name: main
    steps:
    - [{name: work, template: do}]
    - [{name: left, template: main, continueOn: {failed: true, error: true}}]
    - [{name: right, template: main}]`,
		"exit hooks": `
  templates:
  - {name: main, steps: [[{name: again, template: main, onExit: main}]]}`,
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(enginetest.Compile(t, spec+"\n"))
			finish(t, state, conditions{Reload: true})
			if status := state.Status(); !status.Phase.Unsuccessful() || len(state.Nodes) > 10_000 {
				t.Errorf("it ended with %d nodes, as %+v", len(state.Nodes), status.Verdict)
			}
		})
	}
}

func TestALatePassLeavesNewWorkToTheNext(t *testing.T) {
	state := newState(enginetest.Compile(t, `
  templates:
  - {name: main, steps: [[{name: each, template: do, withSequence: {count: 50}}]]}
`))
	run, err := lang.Load(state)
	if err != nil {
		t.Fatal(err)
	}
	for started, passes := 0, 0; started < 50; passes++ {
		effects := run.Reconcile(model.Pass{Now: epoch, Capacity: 100, Late: func() bool { return true }})
		if len(effects.Start) > 1 || effects.WakeAt != model.At(epoch) && started < 49 || passes > 200 {
			t.Fatalf("pass %d starts %d steps, and wants the next at %v", passes, len(effects.Start), effects.WakeAt)
		}
		started += len(effects.Start)
	}
}

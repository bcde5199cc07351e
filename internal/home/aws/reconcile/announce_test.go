package reconcile

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/events"
	"github.com/stile-workflows/stile/internal/driver"
	"github.com/stile-workflows/stile/internal/home/aws/machine"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

type quietHome struct{ driver.Home }

func TestASuspensionIsAnnouncedUntilThatIsNoted(t *testing.T) {
	runs := journal.New(workflowtest.Storage(t))
	program := enginetest.Compile(t, `
  templates:
  - {name: main, steps: [[{name: ask, template: ask, withItems: [a, b]}]]}
  - {name: ask, suspend: {}, timeout: 24h, outputs: {parameters: [{name: word, valueFrom: {supplied: {}}}]}}`)
	if _, err := runs.Create(t.Context(), &model.Submission{ID: "run", Name: "w", Program: program}); err != nil {
		t.Fatal(err)
	}
	var sent []events.NodeSuspended
	r := &Reconciler{Driver: &driver.Driver{Runs: runs, Home: quietHome{}, Capacity: 9}, Workers: func(time.Time) driver.Workers { return nil }, Turns: 9}
	for turn, want := range []struct{ seconds, sent int }{{60, 0}, {3600, 2}, {3600, 2}} {
		r.Suspended = func(_ context.Context, nodes []events.NodeSuspended) error {
			if turn == 0 {
				return errors.New("EventBridge is unwell")
			}
			sent = append(sent, nodes...)
			return nil
		}
		answer, err := r.Handle(t.Context(), machine.Turn{Version: 1, Run: "run", Generation: 1, Taken: turn})
		if err != nil || answer.Next != machine.Park || answer.Seconds > want.seconds || turn > 0 && answer.Seconds < want.seconds || len(sent) != want.sent {
			t.Fatalf("turn %d gave %+v, %v, and %d events; want %+v", turn, answer, err, len(sent), want)
		}
	}
	if e := sent[1]; e.NodeName != "w[0].ask(1:b)" || e.Try != 1 || len(e.Asks) != 1 || e.TimesOutAt.Sub(e.SuspendedAt) != 24*time.Hour {
		t.Errorf("the event is %+v", e)
	}
}

//go:build aws

package endtoend

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/stile-workflows/stile/internal/home/aws/sweep"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

// sweeps heals a crash between storing a run and starting its execution, and later removes that run.
func sweeps(t *testing.T, r *rig) {
	id := crashBeforeStart(t, r).ID
	// A sweep leaves alone a run that has just been opened.
	_, err := r.home.Runs.Open.Update(t.Context(), string(id), func(opening *journal.Opening, _ bool) (record.Action, error) {
		opening.At = opening.At.Add(-sweep.Interval)
		return record.Write, nil
	})
	check(t, err)
	if report := sweepOnce(t, r); report.Restarted != 1 {
		t.Fatalf("the sweep reports %+v, want one restart", report)
	}
	run := r.expectRuns(t, 1, "case", "crash")[0]
	r.expectLog(t, "Sweep", `"SweepRestarts":[1]`)
	expires(t, r, run)
}

func sweepOnce(t *testing.T, r *rig) sweep.Report {
	report, err := emulator.Invoke[sweep.Report](r.emulator, "Sweep", map[string]string{"detail-type": "Scheduled Event"})
	check(t, err)
	return report
}

// crashBeforeStart kills the batch function in its call of StartExecution, and returns the run that it had stored.
func crashBeforeStart(t *testing.T, r *rig) journal.Summary {
	kill := sync.OnceFunc(func() { r.emulator.Kill(t, "Batch") })
	r.emulator.Intercept(t, func(call emulator.Call, _ []byte) *emulator.Answer {
		if call.Caller != "Batch" || call.Action != "StartExecution" {
			return nil
		}
		kill()
		return accepted
	})
	_, err := deliver(r, events.SQSMessage{MessageId: "crash", Body: `{"version": 1, "template": "greet", "labels": {"case": "crash"}}`})
	runs := r.labelled(t, "case", "crash")
	if err == nil || len(runs) != 1 || runs[0].Verdict.Phase.Terminal() {
		t.Fatalf("the delivery gave %v, and left %+v; want a crash, and one run that has not ended", err, runs)
	}
	return runs[0]
}

// expires checks that a run is due after the stack's 30 days, and that nothing of it outlives its time.
func expires(t *testing.T, r *rig, run journal.Summary) {
	ctx, runs, log := t.Context(), r.home.Runs, run.ID.BlobPrefix()+"log"
	due, err := runs.Store.List(ctx, store.Query{Kind: "expiry", Prefix: fmt.Sprintf("%016d/%s", run.FinishedAt.Add(30*24*time.Hour), run.ID)})
	check(t, err)
	if len(due) != 1 {
		t.Errorf("it has %d times to expire at, want 1", len(due))
	}
	check(t, r.home.Bucket.Put(ctx, log, strings.NewReader("text")))
	check(t, runs.ExpireAt(ctx, run.ID, run.FinishedAt))
	sweepOnce(t, r)
	entries, err := runs.Store.Entries(ctx, run.ID, 1)
	check(t, err)
	if len(entries) > 0 || len(r.labelled(t, "case", "crash")) > 0 {
		t.Errorf("after its time it is still listed, or has entries (%d)", len(entries))
	}
	if _, err := r.home.Bucket.Get(ctx, log); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("after its time its blob gives %v", err)
	}
}

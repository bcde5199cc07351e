package batch

import (
	"errors"
	"slices"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

func (r *rig) stop() error {
	_, err := r.b.Stop(r.t.Context(), "b", runs.Request{By: "ann"})
	return err
}

func (r *rig) expectEachRowRanOnce(rows int) {
	r.t.Helper()
	if got := r.Performed(); len(got) != rows || len(slices.Compact(got)) != rows {
		r.t.Errorf("performed %q, want each of %d rows once", r.Performed(), rows)
	}
}

func TestAStoppedBatchStartsNothingAndARetryRunsTheRest(t *testing.T) {
	r := newRig(t)
	r.submit(20, numbered(50))
	if err := errors.Join(r.Drive(r.Open()[0]), r.stop(), r.stop()); err != nil {
		t.Fatal(err)
	}
	r.DriveAll()
	r.heal()
	if b := r.expect("Failed 1+20 of 50"); !b.Stopped || b.Pending != 29 || b.Failures[0].Message != "stopped by ann" {
		t.Errorf("got %+v", b)
	}
	r.expectEachRowRanOnce(1)

	triggertest.Must(r.b.Retry(t.Context(), "b"))(t)
	r.DriveAll()
	r.expect("Succeeded 50+0 of 50")
	r.expectEachRowRanOnce(50)
	if err := r.stop(); !errors.Is(err, runs.ErrConflict) {
		t.Errorf("stopping a batch that has ended gives %v", err)
	}
}

func TestACrashAtAnyWriteOfAStopIsHealed(t *testing.T) {
	for writes, crashed := 1, true; crashed; writes++ {
		r := newRig(t)
		r.submit(3, numbered(8))
		r.Store.CrashAfter(writes)
		_ = r.stop() // The first write records it.
		crashed = r.Store.Recover()
		r.heal()
		r.DriveAll()
		r.expect("Failed 0+3 of 8")
		r.expectEachRowRanOnce(0)
	}
}

func TestARowThatIsLaunchedDuringAStopIsStopped(t *testing.T) {
	r := newRig(t)
	r.submit(1, numbered(3))
	r.Store.BeforeReading("batch-plan", func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	r.DriveAll()
	r.expect("Failed 1+1 of 3")
	r.expectEachRowRanOnce(1)
}

func TestRecordingAnEndStartsNoRow(t *testing.T) {
	r := newRig(t)
	r.submit(1, numbered(3))
	run := triggertest.Must(r.Load(t.Context(), "b-1"))(t).State
	run.Nodes = []*model.Node{{Status: model.Status{Verdict: model.Verdict{Phase: model.Failed}}}}
	if _, err := r.b.Fold(t.Context(), run); err != nil || len(r.Names()) != 1 {
		t.Fatalf("the runs are %q; %v", r.Names(), err)
	}
	r.expect("Running 0+1 of 3")
	r.heal()
	if len(r.Names()) != 2 {
		t.Errorf("once it is healed, the runs are %q", r.Names())
	}
}

func TestRetryingAStoppedRowStartsNoOther(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.submit(1, numbered(3))
	first := triggertest.Must(r.Load(ctx, "b-1"))(t).State
	first.Nodes = []*model.Node{{Status: model.Status{Verdict: model.Verdict{Phase: model.Failed}}}}
	second := *first
	second.Retry, second.Nodes = &model.RunRetry{}, []*model.Node{{Status: model.Status{Verdict: model.Verdict{Phase: model.Succeeded}}}}
	triggertest.Must(r.b.Fold(ctx, first))(t)
	if err := r.TellOwner(ctx, &second); err != nil || len(r.Names()) != 1 {
		t.Fatalf("the runs are %q; %v", r.Names(), err)
	}
	r.expect("Running 1+0 of 3")
}

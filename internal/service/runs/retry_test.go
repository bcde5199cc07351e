package runs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

func TestRetryGoesOnFromTheFailure(t *testing.T) {
	h := newHome(t)
	run := h.launch(strings.Replace(exitWithParameter, `"0"`, `"1"`, 1), runs.Launch{})
	options := model.RetryOptions{Parameters: []model.Parameter{{Name: "code", Value: "0"}}}
	_, err := h.Retry(t.Context(), "w", runs.RetryRequest{RetryOptions: options})
	h.expect(err, runs.ErrConflict)
	h.drive(run.ID)
	h.expect(h.runs.Post(t.Context(), run.ID, model.Event{Kind: model.EventTerminate}), nil) // came too late
	_, err = h.Retry(t.Context(), "w", runs.RetryRequest{RetryOptions: options})
	h.expect(err, nil)

	state := h.drive(run.ID)
	if want := []string{"w[0].one", "w[1].two", "w[1].two"}; !slices.Equal(h.performed, want) {
		t.Errorf("performed %v, want %v", h.performed, want)
	}
	if state.Status().Phase != model.Succeeded || state.Try(1).Status().Phase != model.Failed {
		t.Errorf("the run is %s after %s", state.Status().Phase, state.Try(1).Status().Phase)
	}
	if h.started[0] == h.started[1] {
		t.Errorf("both tries ran as %s", h.started[0])
	}
}

func TestARunThatHasEndedIsTakenOnceItCloses(t *testing.T) {
	for verb, take := range map[string]func(*home) error{
		"delete": func(h *home) error { return h.Delete(h.Context(), "w") },
		"delete while its summary lags": func(h *home) error {
			rows, _ := h.runs.Summaries.List(h.Context(), store.Query{})
			rows[0].Value.Verdict.Phase = model.Running
			if _, err := h.runs.Summaries.Put(h.Context(), rows[0].Name, rows[0].Version, rows[0].Value); err != nil {
				return err
			}
			return h.Delete(h.Context(), "w")
		},
		"retry": func(h *home) error {
			_, err := h.Retry(h.Context(), "w", runs.RetryRequest{RetryOptions: model.RetryOptions{From: []string{"two"}}})
			return err
		},
	} {
		t.Run(verb, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHome(t)
				run, taken := h.launch(exitWithParameter, runs.Launch{}), make(chan error, 1)
				h.ended = func() {
					go func() { taken <- take(h) }()
					synctest.Wait() // until that has its answer, or waits for the run to close
				}
				h.drive(run.ID)
				h.expect(<-taken, nil)
			})
		})
	}
}

func TestARunThatDoesNotCloseIsRefusedWithWhatToDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHome(t)
		run := h.launch(exitWithParameter, runs.Launch{})
		h.ended = func() {
			_, err := h.Retry(t.Context(), "w", runs.RetryRequest{RetryOptions: model.RetryOptions{From: []string{"two"}}})
			for _, err := range []error{err, h.Delete(t.Context(), "w")} {
				h.expect(err, runs.ErrConflict)
				if !strings.Contains(err.Error(), "stile continue w") {
					t.Errorf("got %v", err)
				}
			}
		}
		h.drive(run.ID)
	})
}

func TestExpiryLeavesNothing(t *testing.T) {
	h := newHome(t)
	brief := h.launch("  ttlStrategy: {secondsAfterCompletion: 0}"+exitWithParameter, runs.Launch{Key: "k"})
	kept := h.launch("  ttlStrategy: {secondsAfterSuccess: 3600}"+exitWithParameter, runs.Launch{})
	h.expect(h.runs.Blobs.Put(t.Context(), brief.ID.BlobPrefix()+"log", strings.NewReader("x")), nil)
	h.expect(h.Delete(t.Context(), brief.Name), runs.ErrConflict)
	h.drive(brief.ID)
	h.drive(kept.ID)
	h.expect(h.Expire(t.Context()), nil)

	entries, _ := h.runs.Store.Entries(t.Context(), brief.ID, 1)
	blobs, _ := h.runs.Blobs.List(t.Context(), "runs/")
	summaries, _ := h.runs.Summaries.List(t.Context(), store.Query{})
	if len(entries)+len(blobs) > 0 || len(summaries) != 1 || summaries[0].Value.ID != kept.ID {
		t.Errorf("left are %d entries, blobs %v and summaries %v", len(entries), blobs, summaries)
	}
	if again := h.launch(exitWithParameter, runs.Launch{Key: "k"}); again.Name != brief.Name || again.ID == brief.ID {
		t.Errorf("its name and key are not free: %+v", again)
	}
}

func TestARetryThatIsOvertakenLeavesTheRunClosed(t *testing.T) {
	h := triggertest.New(t)
	run := triggertest.Must(h.Launch(t.Context(), runs.Launch{Program: enginetest.Compile(t, exitWithParameter)}))(t)
	h.DriveAll()
	again := model.RetryOptions{From: []string{"two"}}
	h.Store.BeforeReading("open", func() {
		triggertest.Must(h.Retry(t.Context(), run.Name, runs.RetryRequest{RetryOptions: again}))(t)
		h.DriveAll()
	})
	if _, err := h.Retry(t.Context(), run.Name, runs.RetryRequest{RetryOptions: again}); !errors.Is(err, runs.ErrConflict) || len(h.Open()) > 0 {
		t.Errorf("got %v, and %v are open", err, h.Open())
	}
}

package batch

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/internal/journal"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/store"
)

// stopping is a user's request to stop a round.
type stopping struct {
	At      model.Instant `json:"at"`
	By      string        `json:"by,omitempty"`
	Message string        `json:"message,omitempty"`
}

// Stop has a batch start no more rows, and stops those that are running, whose exit handlers
// still run. Retry takes up the rest. Repeating it is harmless, and Heal finishes it after a crash.
func (b *Batches) Stop(ctx context.Context, name string, request service.Request) (Batch, error) {
	if err := request.Check(); err != nil {
		return Batch{}, err
	}
	if _, err := b.head(ctx, name); err != nil {
		return Batch{}, err
	}
	h, err := b.heads.Update(ctx, name, func(h *head, exists bool) (record.Action, error) {
		if !exists {
			return record.Keep, noSuchBatch(name)
		}
		if h.Round.Stop != nil {
			return record.Keep, nil
		}
		progress, err := b.describe(ctx, *h)
		if err == nil && progress.Phase.Terminal() {
			err = service.Errorf(service.ErrConflict, "the batch %s has already ended, as %s", name, progress.Phase)
		}
		h.Round.Stop = &stopping{At: model.At(b.now()), By: request.By, Message: request.Message}
		return record.Write, err
	})
	if err == nil {
		err = b.advance(ctx, h.Value, unbounded)
	}
	if err != nil {
		return Batch{}, err
	}
	return b.describe(ctx, h.Value)
}

// stopRun has a row's run driven too, since its process may have died, but only once the request is in its inbox.
func (r *runner) stopRun(ctx context.Context, run journal.Summary, stop *stopping) error {
	err := r.runs.Stop(ctx, run.Name, service.Request{By: stop.By, Message: stop.Message})
	if err != nil && !service.CallersFault(err) { // One that has ended meanwhile needs no stopping.
		return err
	}
	return r.runs.TakeUp(ctx, run.ID)
}

// stopIfOvertaken stops a run that was launched while the batch was being stopped, and which Stop may not have seen.
func (r *runner) stopIfOvertaken(ctx context.Context, run journal.Summary) error {
	h, err := r.heads.Get(ctx, r.batch.Name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if round := h.Value.Round; err == nil && round.ID == r.batch.Round.ID && round.Stop != nil {
		return r.stopRun(ctx, run, round.Stop)
	}
	return err
}

// neverSeated lists the indexes of the rows that a round which was stopped did not come to.
func (b *Batches) neverSeated(ctx context.Context, r round) (indexes []int, err error) {
	lanes, err := b.lanes.List(ctx, store.Query{Prefix: r.ID + "/"})
	for number, l := range lanes {
		for taken := l.Value.Taken; taken < r.share(r.Size, number); taken++ {
			indexes = append(indexes, r.index(number, taken))
		}
	}
	return indexes, err
}

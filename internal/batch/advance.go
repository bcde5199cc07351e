package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/plain"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/store"
)

// How many refused rows one lane may pass at a go: few in an ending or a request, and the rest in Heal.
const (
	maxRefusals = 200
	unbounded   = math.MaxInt
)

// maxCauseBytes bounds what is kept of why a row failed.
const maxCauseBytes = 1000

// runner starts the rows of one lane, and records their ends.
type runner struct {
	*Batches
	batch head
	lane  int
	row   func(ctx context.Context, index int) (row, error)
	// plan is read when the first row needs it.
	plan *plan
	// refusals is how many more rows it may pass that are over at once.
	refusals int
}

func (b *Batches) runner(h head, lane, refusals int) *runner {
	return &runner{Batches: b, batch: h, lane: lane, row: b.rows(h.Round), refusals: refusals}
}

func (r *runner) laneName() string { return r.batch.Round.name(r.lane) }

// Ended implements service.Owner. It gives the run's seat to the next row, and starts that.
func (b *Batches) Ended(ctx context.Context, run *model.State) error {
	return b.ended(ctx, run, maxRefusals)
}

// Record implements service.Sequencer. The next row keeps its seat until Continue or Heal starts it.
func (b *Batches) Record(ctx context.Context, run *model.State) error { return b.ended(ctx, run, 0) }

// ended tries to start at most so many rows.
func (b *Batches) ended(ctx context.Context, run *model.State, starts int) error {
	owner := run.Submission.Owner
	id, digits, _ := strings.Cut(owner.Job, "/")
	index, _ := strconv.Atoi(digits)
	h, err := b.heads.Get(ctx, owner.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && h.Value.Round.ID != id {
		return nil // The batch has been deleted, or retried.
	} else if err != nil {
		return err
	}
	r, ending := b.runner(h.Value, h.Value.Round.laneOf(index), starts), failure{index, run.Submission.Name, run.Status().Verdict, run.Submission.ID}
	// A row that Stop counted as never started may have been launched at that moment.
	if (run.Restart != nil || h.Value.Round.Stop != nil) && ending.Verdict.Phase == model.Succeeded {
		if err := r.mend(ctx, index); err != nil {
			return err
		}
	}
	l, err := r.settle(ctx, ending, index)
	if err != nil || run.Restart != nil { // Whoever retries one row has not asked for the rest.
		return err
	}
	// After a crash, the seat has been handed on already, and its row may still need starting.
	if i := slices.IndexFunc(l.Seats, func(s seat) bool { return s.After == index }); i >= 0 {
		return r.occupy(ctx, l.Seats[i])
	}
	return nil
}

// settle counts a row's end unless that has been done, and gives its seat to the next row,
// which the ending of the row after is to start. It returns the lane as it then stands.
func (r *runner) settle(ctx context.Context, ending failure, after int) (lane, error) {
	round, succeeded := r.batch.Round, ending.Verdict.Phase == model.Succeeded
	ending.Verdict.Message = plain.Clip(ending.Verdict.Message, maxCauseBytes)
	stored, err := r.lanes.Update(ctx, r.laneName(), func(l *lane, _ bool) (action record.Action, err error) {
		i := l.seatOf(ending.Index)
		if i < 0 {
			return record.Keep, nil
		}
		if !succeeded {
			_, err = r.failures.Put(ctx, round.name(ending.Index), store.Any, ending)
		}
		l.vacate(i, succeeded)
		l.fill(round, r.lane, after)
		l.ChangedAt = model.At(r.now())
		return record.Write, err
	})
	return stored.Value, err
}

// mend counts a failed row as succeeded, so that a retry of the batch does not run it once more.
func (r *runner) mend(ctx context.Context, index int) error {
	name := r.batch.Round.name(index)
	if _, err := r.failures.Get(ctx, name); errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := r.lanes.Update(ctx, r.laneName(), func(l *lane, exists bool) (record.Action, error) {
		if !exists || l.seatOf(index) >= 0 || slices.Contains(l.Mended, index) {
			return record.Keep, nil
		}
		l.Mended, l.Failed, l.Succeeded = append(l.Mended, index), l.Failed-1, l.Succeeded+1
		return record.Write, nil
	}); err != nil {
		return err
	}
	return r.failures.Delete(ctx, name, store.Any)
}

// advance starts those of a round's seated rows that have no run.
func (b *Batches) advance(ctx context.Context, h head, refusals int) error {
	return together(h.Round.lanes(), func(lane int) error { return b.runner(h, lane, refusals).advance(ctx) })
}

// advance reads the lane afresh for each seat. A row that has left its seat
// meanwhile may have had its run deleted too, and would look as if it never had one.
func (r *runner) advance(ctx context.Context) error {
	last := nobody
	for range laneWidth {
		stored, err := r.lanes.Get(ctx, r.laneName())
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		seats := stored.Value.Seats
		i := slices.IndexFunc(seats, func(s seat) bool { return s.Index > last })
		if i < 0 {
			return nil
		}
		if err := r.occupy(ctx, seats[i]); err != nil {
			return err
		}
		last = seats[i].Index
	}
	return nil
}

// occupy sees that the row in a seat has a run. A row that is over at once hands the seat on.
func (r *runner) occupy(ctx context.Context, s seat) error {
	for seated := true; seated && r.refusals > 0; r.refusals-- {
		ending, err := r.start(ctx, s.Index)
		if err != nil || ending == nil {
			return err
		}
		l, err := r.settle(ctx, *ending, s.After)
		if err != nil {
			return err
		}
		s, seated = l.successor(s)
	}
	return nil
}

// start launches a row's run unless it has one. It returns the row's end if that has come.
func (r *runner) start(ctx context.Context, index int) (*failure, error) {
	key := "\x00batch/" + r.batch.Round.name(index) // No header can hold this key.
	stop := r.batch.Round.Stop
	switch run, found, err := r.runs.Keyed(ctx, key); {
	case err != nil:
		return nil, err
	case found && run.Verdict.Phase.Terminal():
		return &failure{index, run.Name, run.Verdict, run.ID}, nil
	case found && stop != nil:
		return nil, r.stopRun(ctx, run, stop)
	case stop != nil:
		verdict := model.Verdict{Phase: model.Failed, Reason: model.ReasonStopped, Message: "the batch was stopped before it started"}
		return &failure{Index: index, Verdict: verdict}, nil
	case found && run.Verdict.Phase == model.Pending:
		return nil, r.runs.TakeUp(ctx, run.ID) // Its launch may have been cut short.
	case found:
		return nil, nil
	}
	err := r.launch(ctx, index, key)
	if errors.Is(err, service.ErrRefused) {
		return &failure{Index: index, Verdict: model.Verdict{Phase: model.Error, Reason: "Refused", Message: cause(err)}}, nil
	}
	return nil, err
}

func (r *runner) launch(ctx context.Context, index int, key string) error {
	launch, err := r.compile(ctx, index)
	if err != nil {
		return err
	}
	launch.Key, launch.Digest = key, kind
	launch.Owner = model.Owner{Kind: kind, Name: r.batch.Name, Job: r.batch.Round.name(index)}
	run, err := r.runs.Launch(ctx, launch)
	if err != nil {
		return err
	}
	return r.stopIfOvertaken(ctx, run)
}

func (r *runner) compile(ctx context.Context, index int) (service.Launch, error) {
	if r.plan == nil {
		stored, err := r.plans.Get(ctx, r.batch.Round.ID)
		if err != nil {
			return service.Launch{}, err
		}
		r.plan = &stored.Value
	}
	row, err := r.row(ctx, index)
	if err != nil {
		return service.Launch{}, err
	}
	submission := r.plan.Frozen
	submission.Data = slices.Concat(submission.Data, row.Parameters)
	submission.Name = fmt.Sprintf("%s-%d", r.batch.Name, row.Number)
	if retries := r.batch.Round.Number; retries > 0 {
		submission.Name += fmt.Sprintf("-retry%d", retries)
	}
	submission.Labels = maps.Collect(maps.All(submission.Labels))
	submission.Labels[Label], submission.Labels[rowLabel] = r.batch.Name, strconv.Itoa(row.Number)
	launch, _, err := submission.Compile(nil)
	return launch, err
}

// cause leaves out the place in the template, since the fault is the row's.
func cause(err error) string {
	var messages []string
	if refusal, ok := errors.AsType[*service.Error](err); ok {
		for _, problem := range refusal.Problems {
			if !problem.Warning {
				messages = append(messages, problem.Message)
			}
		}
	}
	if len(messages) == 0 {
		return err.Error()
	}
	return strings.Join(messages, "; ")
}

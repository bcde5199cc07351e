package schedule

import (
	"context"
	"slices"

	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/record"
)

// retried is a run of the schedule that had ended, and that someone has asked to retry.
type retried struct {
	ID  model.RunID `json:"id"`
	Run string      `json:"run"`
}

// Retrying implements service.RetryWatcher, so that the run counts for Forbid and Replace again.
func (s *Schedules) Retrying(ctx context.Context, run *model.Submission) error {
	_, err := s.states.Update(ctx, run.Owner.Name, func(stored *state, exists bool) (record.Action, error) {
		entry := retried{run.ID, run.Name}
		if !exists || stored.Deleted || slices.Contains(stored.Retried, entry) {
			return record.Keep, nil
		}
		stored.Retried = lastOf(append(stored.Retried, entry), remembered)
		return record.Write, nil
	})
	return err
}

// beingRetried names the retried runs that have not ended. It looks, since a retry may fail after it is recorded.
func (s *Schedules) beingRetried(ctx context.Context, stored *state) (names []string, err error) {
	for _, run := range stored.Retried {
		open, err := s.runs.Journals().IsOpen(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if open {
			names = append(names, run.Run)
		}
	}
	return names, nil
}

// takeBack forgets how a retried run had ended before, and reports whether it is one whose end is awaited.
func (s *state) takeBack(run *model.State) bool {
	id := run.Submission.ID
	i := slices.IndexFunc(s.Retried, func(r retried) bool { return r.ID == id })
	if i < 0 || run.Tries() == 1 {
		return false
	}
	s.Retried = slices.Delete(s.Retried, i, i+1)
	count, history := &s.Past.Failed, &s.Failures
	if run.Try(run.Tries()-1).Status().Phase == model.Succeeded {
		count, history = &s.Past.Succeeded, &s.Successes
	}
	*count = max(*count-1, 0)
	*history = slices.DeleteFunc(*history, func(other model.RunID) bool { return other == id })
	return true
}

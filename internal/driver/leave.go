package driver

import (
	"context"
	"errors"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// handBack leaves the results that could not be recorded in the inbox, for the next driver.
func (s *session) handBack(ctx context.Context) error {
	if s.Workers == nil { // with no deadlines, the attempts might never end
		s.events = append(s.events, s.attempts.interruptAll()...)
	}
	var failures []error
	for {
		var results []model.Event
		for _, event := range s.events {
			if event.Kind == model.EventFinished || event.Kind == model.EventInterrupted {
				results = append(results, event)
			}
		}
		if len(results) > 0 {
			failures = append(failures, s.send(ctx, s.id, results...))
		}
		if s.attempts.count() == 0 {
			return errors.Join(failures...)
		}
		<-s.attempts.arrived
		s.events = s.attempts.collect()
	}
}

func (s *session) send(ctx context.Context, id model.RunID, events ...model.Event) error {
	if err := s.Runs.Post(ctx, id, events...); err != nil {
		return err
	}
	return s.Home.Wake(ctx, id)
}

// close performs a terminal run's last effects, and then takes away its mark.
func (s *session) close(ctx context.Context) error {
	s.attempts.interruptAll()
	state := s.journal.State
	if err := s.journal.Summarize(ctx); err != nil {
		return err
	}
	if err := s.Home.Ended(ctx, state); err != nil {
		return err
	}
	if at := Expiry(state, s.Retention); at != 0 {
		if err := s.Runs.ExpireTryAt(ctx, state, at); err != nil {
			return err
		}
	}
	if s.opening == store.Absent {
		return nil
	}
	// A conflict means that a later generation has the run, and will close it.
	if err := s.Runs.Open.Delete(ctx, string(s.id), s.opening); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// Expiry returns when a terminal run is to be removed, or 0 for never.
func Expiry(state *model.State, retention time.Duration) model.Instant {
	status := state.Status()
	if kept, expires := state.Submission.Program.TTL.KeptFor(status.Phase, retention); expires {
		return status.FinishedAt.Add(kept)
	}
	return 0
}

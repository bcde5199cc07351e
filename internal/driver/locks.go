package driver

import (
	"context"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/driver/lock"
)

// A run that waits for a lock is nudged when its turn comes. In case a crash swallows that, it also
// looks for itself: once in pollsPerRecheck polls while it has a driver, and every idleRecheck while it has none.
const (
	pollsPerRecheck = 20
	idleRecheck     = 5 * time.Minute
)

func (s *session) isQueued() bool { return s.locks.Waits() && s.attempts.count() == 0 }

// pollInterval grows with the runs that are queued, so that together they read no more than a few would.
// Those of one process wake each other, and do not depend on it.
func (s *session) pollInterval() time.Duration {
	const few = 25
	if !s.isQueued() {
		return s.Poll
	}
	return s.Poll * time.Duration(1+s.queued.Load()/few)
}

// syncLocks tells the locks what a pass has changed, once that is recorded.
func (s *session) syncLocks(ctx context.Context, demands []model.Demand) error {
	if len(demands)+len(s.partial) == 0 {
		return nil
	}
	partial := s.partial
	s.partial = nil
	outcome, err := s.locks.Sync(ctx, s.journal.Seq(), demands)
	if err != nil {
		return err
	}
	s.followUp(ctx, outcome)
	return s.recheckLocks(ctx, partial)
}

// pollLocks looks at the locks that events nudge the run about, and now and then at all that it awaits.
func (s *session) pollLocks(ctx context.Context, events []model.Event) error {
	var locks []string
	if time.Since(s.recheckedAt) >= pollsPerRecheck*s.pollInterval() {
		s.recheckedAt, locks = time.Now(), s.locks.Awaited()
	}
	for _, event := range events {
		if event.Kind == model.EventNudge {
			locks = append(locks, event.Lock)
		}
	}
	return s.recheckLocks(ctx, locks)
}

func (s *session) recheckLocks(ctx context.Context, locks []string) error {
	if len(locks) == 0 {
		return nil
	}
	outcome, err := s.locks.Recheck(ctx, s.journal.Seq(), locks)
	if err != nil {
		return err
	}
	s.followUp(ctx, outcome)
	return nil
}

func (s *session) followUp(ctx context.Context, outcome lock.Outcome) {
	s.events, s.partial = append(s.events, outcome.Events...), append(s.partial, outcome.Partial...)
	for _, turn := range outcome.Next {
		if err := s.send(ctx, turn.Run, turn.Nudge()); err != nil {
			s.log.WarnContext(ctx, "the next holder of a lock was not woken, and will look for itself", "next", turn.Run, "error", err)
		}
	}
}

package driver

import (
	"context"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// await waits until there is reason for another pass. It reports false if that is not worth waiting for.
func (s *session) await(ctx context.Context, interrupt <-chan struct{}) bool {
	if s.isQueued() {
		s.queued.Add(1)
		defer s.queued.Add(-1)
	}
	for !s.idle() {
		next := s.polledAt.Add(s.pollInterval())
		if s.wakeAt != 0 && s.wakeAt.Time().Before(next) {
			next = s.wakeAt.Time()
		}
		timer := time.NewTimer(time.Until(next))
		select {
		case <-interrupt:
			s.interrupt()
		case <-s.attempts.arrived:
			s.events = s.attempts.collect()
		case <-s.Woken:
			s.polledAt = time.Time{}
		case <-timer.C:
		}
		timer.Stop()
		if time.Since(s.polledAt) >= s.Poll {
			// The calls in flight go on while the store is unwell, and the next write decides.
			if err := s.poll(ctx); err != nil {
				s.log.WarnContext(ctx, "cannot read the inbox", "error", err)
			}
		}
		if len(s.events)+len(s.consumed)+len(s.partial) > 0 || s.interrupted || s.outOfTime() || s.wakeAt != 0 && s.wakeAt <= model.At(time.Now()) {
			return true
		}
		s.checkpoint(ctx, time.Now()) // the last pass may have come too soon after a summary
	}
	return false
}

// awaitLateResults is for a driver that slept through a deadline, as after Ctrl-Z. The steps
// under that may have ended in time, and get a moment to say so before the deadline is applied.
func (s *session) awaitLateResults() {
	const late, moment = 250 * time.Millisecond, time.Second
	missed := model.At(time.Now().Add(-late))
	if s.wakeAt == 0 || s.wakeAt > missed {
		return
	}
	for over := time.After(moment); s.runsPast(missed); {
		select {
		case <-s.attempts.arrived:
			s.events = append(s.events, s.attempts.collect()...)
		case <-over:
			return
		}
	}
}

// runsPast reports whether one of the driver's attempts is under a node whose deadline had come by a time.
func (s *session) runsPast(at model.Instant) bool {
	nodes := s.journal.State.Nodes
	for attempt := range s.attempts.running {
		for id := attempt.Node; id != model.WorkflowNode; {
			id = nodes[id].Parent
			if deadline := nodes[id].Status.Deadline; deadline != 0 && deadline <= at {
				return true
			}
		}
	}
	return false
}

func (s *session) interrupt() {
	s.interrupted = true
	s.events = append(s.events, s.attempts.interruptAll()...)
}

// idle reports whether waiting would cost more than leaving and coming back.
func (s *session) idle() bool {
	if s.Patience == 0 || s.attempts.count() > 0 || time.Since(s.handedAt) < s.Patience {
		return false
	}
	return s.wakeAt == 0 || time.Until(s.wakeAt.Time()) > s.Patience
}

// poll reads the inbox, and looks whether the awaited locks have come free.
func (s *session) poll(ctx context.Context) error {
	s.polledAt = time.Now()
	events, items, err := s.Runs.Inbox(ctx, s.id)
	if err != nil {
		return err
	}
	s.events, s.consumed = append(s.events, events...), append(s.consumed, items...)
	return s.pollLocks(ctx, events)
}

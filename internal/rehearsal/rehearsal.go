// Package rehearsal takes a run through the real core on a virtual clock, with
// stand-ins for its leaves. It stores nothing and starts nothing.
package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stile-workflows/stile/internal/core"
	"github.com/stile-workflows/stile/internal/core/locking"
	"github.com/stile-workflows/stile/internal/model"
)

// maxPasses ends a rehearsal that would never end, such as one of an endless retry.
const maxPasses = 200_000

// ErrStuck means that the run waits for something that no stand-in will do.
var ErrStuck = errors.New("the run waits for something that will not come")

// Cast stands in for the world outside the core.
type Cast struct {
	// Perform returns an attempt's result and how long it takes. An error ends the rehearsal.
	Perform func(task *model.Task) (model.Result, time.Duration, error)
	// Observe, if set, sees each pass, and may answer it with events.
	Observe func(now time.Time, plan *model.Plan) []Cue
	// Capacity caps the attempts in flight; 0 is no cap.
	Capacity int
	// Reload indexes the state afresh before every pass, as a new driver would.
	Reload bool
	// Foresee is model.Pass.Foresee. It does not go with Reload.
	Foresee bool
	// Script is what people do to the run, in order of time.
	Script []Move
}

// Move is made some time after the start, once the run has done all that it can
// by then. An error ends the rehearsal.
type Move struct {
	After time.Duration
	Make  func() ([]model.Event, error)
}

// Cue is an event that is to come after some time.
type Cue struct {
	After time.Duration
	Event model.Event
}

type stage struct {
	Cast
	state *model.State
	now   time.Time
	// coming is in order of time.
	coming []timed
	memos  map[model.MemoKey]model.Outputs
	locks  *locking.Demands
}

type timed struct {
	at    time.Time
	event model.Event
}

// Run takes a state from a time to its terminal phase, and returns the time then.
func Run(state *model.State, start time.Time, cast Cast) (time.Time, error) {
	s := &stage{Cast: cast, state: state, now: start, memos: map[model.MemoKey]model.Outputs{}}
	s.locks = locking.NewDemands(&state.Submission)
	var run *core.Run
	for passes := range maxPasses {
		events := s.due()
		// What answers an effect at once reaches the driver that asked.
		answering := slices.ContainsFunc(events, func(e model.Event) bool { return e.Kind == model.EventRecalled || e.Kind == model.EventGranted })
		if run == nil || cast.Reload && !answering {
			var err error
			if run, err = core.Load(state); err != nil {
				return s.now, err
			}
		}
		plan := run.Reconcile(model.Pass{
			Now: s.now, Seed: uint64(len(state.Earlier)*maxPasses + passes), Events: events, Capacity: cmp.Or(cast.Capacity, model.MaxNodes), Foresee: cast.Foresee,
		})
		if err := s.act(&plan); err != nil || state.Status().Phase.Terminal() {
			return s.now, err
		}
		if err := s.skipAhead(start, plan.WakeAt.Time()); err != nil {
			return s.now, err
		}
	}
	return s.now, fmt.Errorf("the run has not ended after %d passes", maxPasses)
}

// skipAhead sets the clock to the next event, timer or move.
func (s *stage) skipAhead(start, timer time.Time) error {
	next := timer
	if len(s.coming) > 0 && (next.IsZero() || s.coming[0].at.Before(next)) {
		next = s.coming[0].at
	}
	if len(s.Script) > 0 && (next.IsZero() || start.Add(s.Script[0].After).Before(next)) {
		move := s.Script[0]
		s.now, s.Script = start.Add(move.After), s.Script[1:]
		events, err := move.Make()
		for _, event := range events {
			s.cue(0, event)
		}
		return err
	}
	if next.IsZero() {
		return ErrStuck
	}
	s.now = next
	return nil
}

// Changed returns the nodes that a pass created or changed.
func Changed(state *model.State, plan *model.Plan) []*model.Node {
	nodes := slices.Clone(plan.Changes.Created)
	for _, update := range plan.Changes.Updated {
		nodes = append(nodes, state.Nodes[update.ID])
	}
	return nodes
}

// Suspended reports whether a node is a suspend step that can be answered now.
func Suspended(n *model.Node) bool {
	return n.Kind == model.KindSuspend && n.Status.Reason == model.ReasonSuspended
}

func (s *stage) due() []model.Event {
	var events []model.Event
	for len(s.coming) > 0 && !s.coming[0].at.After(s.now) {
		events, s.coming = append(events, s.coming[0].event), s.coming[1:]
	}
	return events
}

func (s *stage) cue(after time.Duration, event model.Event) {
	at := s.now.Add(after)
	i, _ := slices.BinarySearchFunc(s.coming, at, func(t timed, at time.Time) int { return cmp.Or(t.at.Compare(at), -1) })
	s.coming = slices.Insert(s.coming, i, timed{at, event})
}

func (s *stage) act(plan *model.Plan) error {
	if s.Observe != nil {
		for _, cue := range s.Observe(s.now, plan) {
			s.cue(cue.After, cue.Event)
		}
	}
	for i := range plan.Start {
		if err := s.start(&plan.Start[i]); err != nil {
			return err
		}
	}
	for _, attempt := range plan.Stop {
		s.coming = slices.DeleteFunc(s.coming, func(t timed) bool { return t.event.Node == attempt.Node && t.event.Attempt == attempt.Number })
		stopped := model.Result{Verdict: model.Verdict{Phase: model.Failed, Reason: model.ReasonStopped}}
		s.cue(0, model.Event{Kind: model.EventFinished, Node: attempt.Node, Attempt: attempt.Number, Result: &stopped})
	}
	for _, id := range plan.Remember {
		s.memos[*s.state.Nodes[id].Memo] = s.state.Nodes[id].Status.Outputs
	}
	for _, id := range plan.Recall {
		event := model.Event{Kind: model.EventRecalled, Node: id}
		if outputs, ok := s.memos[*s.state.Nodes[id].Memo]; ok {
			event.Outputs = &outputs
		}
		s.cue(0, event)
	}
	for _, event := range s.locks.Answer(plan.Locks) {
		s.cue(0, event)
	}
	return nil
}

// start times an attempt as an executor would. A daemon that would succeed becomes ready instead.
func (s *stage) start(task *model.Task) error {
	result, takes, err := s.Perform(task)
	event := model.Event{Kind: model.EventFinished, Node: task.Node, Attempt: task.Attempt, Result: &result}
	switch pod := task.Action.Pod; {
	case task.Timeout > 0 && takes > task.Timeout:
		takes = task.Timeout
		result = model.Result{Verdict: model.Verdict{Phase: model.Failed, Reason: model.ReasonTimedOut, Message: "timed out after " + takes.String()}}
	case pod != nil && pod.Daemon && result.Phase == model.Succeeded:
		event.Kind, event.Outputs = model.EventReady, &model.Outputs{IP: "127.0.0.1"}
	}
	s.cue(takes, event)
	return err
}

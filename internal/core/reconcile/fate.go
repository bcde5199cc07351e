package reconcile

import (
	"slices"

	"github.com/stile-workflows/stile/internal/model"
)

// fate is what a retry does with a node. Whatever came after one that does not stay starts over.
type fate uint8

const (
	stays         fate = iota // with all below it
	handlersAgain             // its own work stays, and some of its handlers do not
	goesOn                    // it runs again, around what stays below it
	startsOver                // with all below it
)

// sorter decides the fate of each node of a run that has ended.
type sorter struct {
	*Run
	// from has the nodes that a user wants run again, and byHand the one that is marked as done.
	from   map[*node]bool
	byHand *node

	// These are indexed by model.NodeID.
	fates []fate
	// achieved marks the nodes in which some work succeeded.
	achieved []bool
	// relied marks those that later work has built on.
	relied []bool
}

func newSorter(r *Run) *sorter {
	count := len(r.nodes)
	s := &sorter{Run: r, from: map[*node]bool{}, fates: make([]fate, count), achieved: make([]bool, count), relied: make([]bool, count)}
	for _, n := range slices.Backward(r.nodes[1:]) {
		s.achieved[n.ID] = s.achieved[n.ID] || n.Status.Phase == model.Succeeded && n.Template != ""
		ownWork := n.Role < model.RoleHook && (n.Role != model.RoleAttempt || n == n.parent.lastChild())
		s.achieved[n.parent.ID] = s.achieved[n.parent.ID] || ownWork && s.achieved[n.ID]
	}
	return s
}

// sort gives every node its fate.
func (s *sorter) sort() {
	s.fates[model.WorkflowNode] = goesOn
	if entry := s.entry(); entry != nil {
		s.decide(entry, s.dialect == nil) // A dialect has its own rules for failures.
	}
	for _, n := range s.nodes[1:] {
		if above := s.fates[n.Parent]; above == startsOver || n.Role == model.RoleStage {
			s.fates[n.ID] = above
		}
	}
}

// decide gives a node that comes after nothing new its fate, and those below it theirs.
// With mend, a failure of the node or of its handlers is to run again.
func (s *sorter) decide(n *node, mend bool) {
	failed := mend && n.Status.Phase.Unsuccessful()
	if s.from[n] || failed && s.inVain(n) {
		s.fates[n.ID] = startsOver
		return
	}
	body := s.bodyOrder(n)
	switch changed := s.decideAll(body, s.toMend(n, body, failed)); {
	case changed || failed || n == s.byHand && s.dialect == nil:
		s.reopen(n, body)
	case s.decideAll(handlerOrder(n), func(int) bool { return mend }), mend && s.mayLackHandlers(n):
		s.fates[n.ID] = handlersAgain
	}
}

// decideAll reports whether any of the members does not stay.
func (s *sorter) decideAll(o order, mend func(member int) bool) bool {
	changed := make([]bool, len(o.members))
	for i, n := range o.members {
		changed[i] = o.needsAny(i, changed)
		switch {
		case n == nil:
		case changed[i]:
			s.fates[n.ID] = startsOver
		default:
			s.decide(n, mend(i))
			changed[i] = s.fates[n.ID] != stays
		}
	}
	return slices.Contains(changed, true)
}

// toMend says which failures below a node run again: none unless it failed itself, and
// then all but those which were excused, and on which later work has built.
func (s *sorter) toMend(n *node, body order, failed bool) func(member int) bool {
	followed := body.followedBy(func(later *node) bool { return s.achieved[later.ID] })
	for i, member := range body.members {
		if member != nil { // One that was kept for that reason stays, even if this try did not get as far.
			s.relied[member.ID] = followed[i] || member.Kept && member.Status.Phase != model.Succeeded
		}
	}
	var guilty []bool // Elsewhere nothing starts after a failure that was not excused.
	if failed && n.Kind == model.KindDAG {
		guilty = s.failedTheDAG(n)
	}
	return func(i int) bool {
		member := body.members[i]
		if guilty != nil {
			return guilty[i] || !s.relied[member.ID]
		}
		unexcused := member.Status.Outcome.Unsuccessful() && !member.Status.Ignored && !followed[i]
		return failed && (unexcused || !s.relied[member.ID])
	}
}

// inVain holds for a node that failed whatever its steps did, so that keeping them could only fail it again.
func (s *sorter) inVain(n *node) bool {
	if last := n.lastChild(); n.Kind == model.KindRetry && last != nil {
		return last.Status.Phase == model.Succeeded || s.inVain(last)
	}
	return n.Status.Reason == model.ReasonFailedWhen
}

// mayLackHandlers holds where stopping or terminating the run may have kept a handler from starting.
func (s *sorter) mayLackHandlers(n *node) bool {
	switch call := n.call; {
	case !n.takesHandlers():
		return false
	case s.state.Control.Terminated:
		return call.OnExit != nil || call.Always != nil || len(call.Hooks) > 0
	default:
		return s.stoppedByUser() && len(call.Hooks) > 0
	}
}

// reopen has a node go on, which its handlers then follow again.
func (s *sorter) reopen(n *node, body order) {
	s.fates[n.ID] = goesOn
	for _, h := range n.handlers {
		if h.Role != model.RoleBetween {
			s.fates[h.ID] = startsOver
		}
	}
	switch {
	case n == s.byHand:
	case n.isFrame():
		s.restartDaemons(n, body)
	case n.Kind == model.KindRetry && !s.achieved[n.ID]: // It has no attempt that is worth going on with.
		for _, attempt := range n.children() {
			if attempt != n.lastChild() {
				s.fates[attempt.ID] = startsOver
			}
		}
	}
}

// restartDaemons starts those of a frame's daemons over that may be needed. What
// the steps after one did to it went with it, so they start over too.
func (s *sorter) restartDaemons(frame *node, body order) {
	daemons := map[*node]bool{}
	for _, n := range frame.family().daemons {
		if n.Role == model.RoleItem {
			n = n.parent
		}
		daemons[n] = true
	}
	for restarted := len(daemons) > 0; restarted; {
		restarted = false
		for i, n := range body.members {
			if !daemons[n] || s.fates[n.ID] == startsOver {
				continue
			}
			users := body.after(i)
			if frame.Kind == model.KindDAG && s.isDone(n) && len(users) > 0 && !slices.ContainsFunc(users, s.isToRun) {
				continue
			}
			for _, later := range append(users, n) {
				if later != nil {
					s.fates[later.ID] = startsOver
				}
			}
			restarted = true
		}
	}
}

func (s *sorter) isDone(n *node) bool {
	return s.fates[n.ID] == stays && n.Status.Phase == model.Succeeded
}

// isToRun reports whether a member may run in the next try.
func (s *sorter) isToRun(n *node) bool {
	return n == nil || s.fates[n.ID] != stays || n.Kind == model.KindSkipped && !s.relied[n.ID]
}

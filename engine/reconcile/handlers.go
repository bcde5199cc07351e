package reconcile

import (
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
)

// runHandlers starts those of a node's handlers that are due. It reports
// whether the node has ended, and they have too.
func (r *Run) runHandlers(n *node) bool {
	if n.takesHandlers() && !r.state.Control.Terminated {
		r.fireHooks(n)
		if !n.ended() || !r.runFinalHandlers(n) {
			return false
		}
	}
	return n.ended() && !n.handlersRunning()
}

// takesHandlers holds for a call or an item that got to run, or that failed while it
// waited for its locks. A step's loop leaves them all to its items. The entry point's
// are the run's, so they are due whatever it waited for.
func (n *node) takesHandlers() bool {
	switch {
	case n.Role != model.RoleCall && n.Role != model.RoleItem || n.Hidden:
		return false
	case n.Status.StartedAt != 0 || n.Status.QueuedAt != 0 && n.Status.Phase.Unsuccessful():
		return true
	default:
		return n.ended() && n.Kind != model.KindSkipped && n.parent.Kind == model.KindWorkflow
	}
}

// runFinalHandlers runs rescue, always and the exit handler, each after the one before.
func (r *Run) runFinalHandlers(n *node) bool {
	call, perItem := n.call, n.Kind == model.KindLoop
	rescued := call.Rescue != nil && !perItem && (n.Status.Phase.Unsuccessful() || r.foresee) && n.parent.Status.Halt == nil
	for _, handler := range [...]struct {
		role   model.Role
		suffix string
		wanted bool
	}{
		{model.RoleRescue, ".rescue", rescued},
		{model.RoleAlways, ".always", call.Always != nil && !perItem},
		{model.RoleExit, ".onExit", call.OnExit != nil},
	} {
		h := n.handler(handler.role, 0)
		if h == nil && handler.wanted {
			if handler.role == model.RoleExit && n.handlersRunning() { // its hooks come first
				return false
			}
			h = r.startCall(n, handler.role, 0, handler.suffix)
		}
		if h != nil && !h.settled() {
			return false
		}
	}
	return true
}

// fireHooks starts each hook whose expression has come true. As in Argo, a
// looped task has its hooks once, and a looped step once for each item.
func (r *Run) fireHooks(n *node) {
	if len(n.call.Hooks) == 0 || n.Role == model.RoleItem && !n.parent.Hidden {
		return
	}
	if r.stoppedByUser() && !n.withinCleanup() { // as in Argo, a stop starts nothing else
		return
	}
	s := r.around(n)
	s.self = n
	for i, hook := range n.call.Hooks {
		if n.handler(model.RoleHook, i) != nil {
			continue
		}
		suffix := ".hooks." + hook.Call.Name
		holds, err := s.holds(hook.Expression)
		switch _, open := undecided(err); {
		case holds, open:
			r.startCall(n, model.RoleHook, i, suffix)
		case err != nil && n.ended(): // until then, it may read outputs that are still to come
			broken := r.create(n, model.RoleHook, i, suffix)
			r.skip(broken, evaluationError(fmt.Errorf("expression: %w", err)))
			r.run(broken)
		}
	}
}

// outcome is the phase that a node's parent counts, once the handlers have ended.
func (n *node) outcome() model.Phase {
	phase := n.Status.Phase
	if rescue := n.handler(model.RoleRescue, 0); rescue != nil && rescue.Status.Outcome == model.Succeeded {
		phase = model.Succeeded
	}
	if always := n.handler(model.RoleAlways, 0); always != nil && always.Status.Outcome.Unsuccessful() && !phase.Unsuccessful() {
		phase = model.Failed
	}
	return phase
}

// phaseSeen is the phase that other calls read.
func (n *node) phaseSeen() model.Phase {
	if n.settled() && !n.daemoned() {
		return n.Status.Outcome
	}
	return n.Status.Phase
}

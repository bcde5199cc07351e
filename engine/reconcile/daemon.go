package reconcile

import (
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

func (t *tree) isDaemon(n *node) bool {
	return n.Kind == model.KindPod && t.template(n).Action.Pod.Daemon
}

// daemonize settles a daemon that is ready, and leaves it running until its keeper ends.
func (r *Run) daemonize(n *node, ip string) {
	if n.Status.Halt != nil || ip == "" {
		return
	}
	r.edit(n).Outputs.IP = ip
	r.wait(n, model.ReasonDaemoned, "")
	r.freeSlot(n)
	r.endRevival(n)
	if n.keeper().keepDaemon(n) && n.holdsLocks() {
		r.locks.requeue()
	}
	r.settle(n, model.Succeeded)
}

// noteRevival takes note of a daemon that was ready once, and has to start again.
func (r *Run) noteRevival(n *node) {
	ready := n.Status.Phase == model.Running && n.Status.Reason == model.ReasonDaemoned
	if _, noted := r.reviving[n]; n.daemoned() && n.Kind.Leaf() && !n.ended() && !ready && !noted {
		r.reviving[n] = nil
	}
}

func (r *Run) endRevival(n *node) {
	for _, waiter := range r.reviving[n] {
		r.wake(waiter)
	}
	delete(r.reviving, n)
}

// awaitsDaemon holds a leaf back while a daemon that it may use is starting again.
// Daemons are not held, since one may need another to become ready.
func (r *Run) awaitsDaemon(n *node) bool {
	if len(r.reviving) == 0 || r.isDaemon(n) {
		return false
	}
	for above := n.frame; above.Kind != model.KindWorkflow; above = above.frame {
		for _, daemon := range above.family().daemons {
			if daemon.Kind == model.KindRetry {
				daemon = daemon.lastChild()
			}
			if waiters, ok := r.reviving[daemon]; ok && daemon.ID < n.ID {
				r.reviving[daemon] = append(waiters, n)
				return true
			}
		}
	}
	return false
}

// outcomeNow is the node's outcome, unless it is a daemon that has failed since it settled.
func (n *node) outcomeNow() model.Phase {
	if n.daemoned() && n.Status.Phase.Unsuccessful() {
		return n.Status.Phase
	}
	return n.Status.Outcome
}

// keeper is the node whose end stops this daemon.
func (n *node) keeper() *node {
	if n.Role == model.RoleAttempt {
		return n.parent
	}
	return n.frame
}

// keepDaemon reports whether the daemon is new to the node.
func (n *node) keepDaemon(daemon *node) bool {
	family := n.family()
	if slices.Contains(family.daemons, daemon) {
		return false
	}
	family.daemons = append(family.daemons, daemon)
	return true
}

// stopDaemons stops those that a node keeps, and reports whether they are gone.
func (r *Run) stopDaemons(n *node) bool {
	gone := true
	for _, daemon := range n.family().daemons {
		switch {
		case !daemon.ended():
			gone = false
			if daemon.Status.Halt == nil {
				r.haltBody(daemon, completed)
			}
		case !r.runHandlers(daemon):
			gone = false
		}
	}
	return gone
}

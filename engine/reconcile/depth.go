package reconcile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// An endless recursion that branches, or is retried, would go on to the limit on nodes. So a run is
// stopped once so many calls were refused for their depth, and terminated if its handlers carry on.
const (
	tooDeepToGoOn    = 100
	tooDeepToCleanUp = 1000
)

const tooDeepWords = "templates are nested "

// depth counts the templates from the entry point down to this node's.
func (t *tree) depth(n *node) int {
	if n.frame.Kind == model.KindWorkflow {
		return 1
	}
	return t.groupOf(n.frame).depth + 1
}

// checkDepth refuses a call that is nested too deep.
func (r *Run) checkDepth(n *node) error {
	limit := cmp.Or(r.program.MaxDepth, model.DefaultMaxDepth)
	if r.depth(n) < limit {
		return nil
	}
	err := fmt.Errorf(tooDeepWords+"%d deep; if that is meant, raise spec.maxDepth", limit)
	verdict := model.Verdict{Phase: model.Error, Reason: model.ReasonLimitExceeded, Message: err.Error()}
	r.tooDeep++
	switch {
	case r.tooDeep >= tooDeepToCleanUp:
		r.terminate(verdict)
	case r.tooDeep >= tooDeepToGoOn || n.withinRetry():
		r.stopRecursion(n, verdict)
	}
	return err
}

func (n *node) withinRetry() bool {
	return n != nil && (n.Role == model.RoleAttempt || n.parent.withinRetry())
}

// stopRecursion stops the run, and the handlers that the recursion is in, which a stop would leave to run.
func (r *Run) stopRecursion(n *node, verdict model.Verdict) {
	r.stop(verdict)
	for above := n.parent; above != nil; above = above.parent {
		if above.isHandler() && above.Status.Halt == nil {
			r.halt(above, verdict)
		}
	}
}

func (n *node) wasTooDeep() bool {
	return n.Kind == model.KindSkipped && !n.Kept && strings.HasPrefix(n.Status.Message, tooDeepWords)
}

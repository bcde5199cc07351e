package reconcile

import (
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/engine/expand"
	"github.com/stile-workflows/stile/engine/model"
)

// outranks picks the culprit whatever the order in which children ended.
func (n *node) outranks(other *node) bool {
	switch {
	case other == nil:
		return true
	case n.Status.Ignored != other.Status.Ignored:
		return other.Status.Ignored
	default:
		return n.Index < other.Index
	}
}

// blame is the verdict of a node that fails because of this child. The
// message of the first cause travels up unchanged.
func (t *tree) blame(child *node, phase model.Phase) model.Verdict {
	if always := child.handler(model.RoleAlways, 0); always != nil && !child.Status.Phase.Unsuccessful() {
		child = always
	}
	verdict := child.Status.Verdict
	verdict.Phase = phase
	switch verdict.Reason {
	case model.ReasonChildFailed, model.ReasonAssertError:
	default:
		verdict.Reason = model.ReasonChildFailed
		verdict.Message = t.state.DisplayName(child.ID) + ": " + verdict.Message
	}
	return verdict
}

var completed = model.Verdict{Phase: model.Succeeded, Reason: model.ReasonCompleted}

// success is the verdict of a node whose children were within its budget.
func success(n *node) model.Verdict {
	family := n.family()
	switch {
	case family.tally.Failed > 0 && (n.Budget != nil || n.Tolerate != "" || n.Kind == model.KindStepGroup):
		return model.Verdict{
			Phase: model.Succeeded, Reason: model.ReasonDespiteFailures,
			Message: fmt.Sprintf("%d of %d failed", family.tally.Failed, family.tally.Started()),
		}
	case family.tolerated:
		return model.Verdict{Phase: model.Succeeded, Reason: model.ReasonDespiteFailures}
	default:
		return completed
	}
}

// evaluationError is the verdict of a node whose tags or expressions failed.
func evaluationError(err error) model.Verdict {
	reason := model.ReasonEvaluationError
	if errors.Is(err, expand.ErrTooMany) {
		reason = model.ReasonLimitExceeded
	}
	return model.Verdict{Phase: model.Error, Reason: reason, Message: err.Error()}
}

package reconcile

import (
	"strings"

	"github.com/stile-workflows/stile/engine/classify"
	"github.com/stile-workflows/stile/engine/model"
)

// advanceStage starts the runnable calls of a DAG or a step group, and ends it when none is left.
func (r *Run) advanceStage(n *node) {
	frame, frontier, family := n.innerFrame(), r.frontierOf(n), n.family()
	for {
		if n.Status.Halt != nil || !r.assertionsHold(frame) {
			return
		}
		next, ok := frontier.Next()
		if !ok || family.broken || r.failedFast(frame) != nil {
			break
		}
		if !r.hasRoomInFrame(n) {
			return
		}
		r.offer(n, next)
	}
	if g := r.groupOf(frame); g.depth == 1 && g.calls.Started() == len(r.layoutOf(frame).places) {
		r.note(model.ConditionScheduled, "")
	}
	switch {
	case family.tally.Running > 0:
	case n.Kind == model.KindDAG:
		r.concludeFrame(n, r.dagVerdict(n))
	default:
		r.finish(n, r.stepGroupVerdict(n))
	}
}

func (t *tree) frontierOf(n *node) *classify.Frontier {
	family := n.family()
	if family.frontier != nil {
		return family.frontier
	}
	family.frontier = t.stageOf(n).graph.Frontier(t.targets(n))
	for i, child := range family.children {
		switch {
		case child == nil:
		case child.settled():
			family.frontier.End(i)
		case child.Status.StartedAt != 0:
			family.frontier.Start(i)
		default:
			family.frontier.Claim(i)
		}
	}
	return family.frontier
}

// targets returns the calls that a stage is run for.
func (t *tree) targets(n *node) []int {
	var targets []int
	for name := range strings.FieldsSeq(n.Target) {
		targets = append(targets, t.layoutOf(n).places[name].index)
	}
	if targets == nil {
		return t.stageOf(n).graph.Leaves()
	}
	return targets
}

// offer starts or omits a call whose dependencies have come far enough.
func (r *Run) offer(n *node, index int) {
	suffix := "." + r.stageOf(n).calls[index].Name
	switch {
	case r.dependsHolds(n, index), r.history.keptWithAllItNeeds(n, r.stageOf(n), index, suffix):
		r.startCall(n, model.RoleCall, index, suffix)
	case n.childState.frontier.Postpone(index):
	default:
		omitted := r.create(n, model.RoleCall, index, suffix)
		r.skip(omitted, r.unmetDepends(omitted))
		r.run(omitted)
	}
}

func (t *tree) stepGroupVerdict(n *node) model.Verdict {
	family := n.family()
	switch {
	case family.broken:
		return t.blame(family.culprit, model.Error)
	case family.tally.Failed > 0 && t.overBudget(n.frame):
		return t.blame(family.culprit, model.Failed)
	default:
		return success(n)
	}
}

// dagVerdict takes a DAG's phase from its targets. One that did not run stands
// for what came before it, so a failure counts unless a success followed it on
// every path, or the target's own continueOn covers it. A budget counts the failures instead.
func (t *tree) dagVerdict(n *node) model.Verdict {
	family, graph := n.family(), t.stageOf(n).graph
	if failure := t.failedFast(n); failure != nil {
		return t.blame(failure, model.Failed)
	}
	if n.Tolerate != "" {
		if t.overBudget(n) {
			return t.blame(family.culprit, model.Failed)
		}
		return success(n)
	}
	culprits := make([]*node, len(family.children))
	for i, child := range family.children {
		switch {
		case child == nil, child.outcomeNow() == model.Succeeded:
		case child.outcomeNow().Unsuccessful():
			culprits[i] = child
		default:
			for _, edge := range graph.Needs(i) {
				if culprits[i] == nil {
					culprits[i] = culprits[edge.Other]
				}
			}
		}
	}
	for _, target := range t.targets(n) {
		if culprit := culprits[target]; culprit != nil && !family.children[target].call.ContinuesOn(culprit.outcomeNow()) {
			return t.blame(culprit, culprit.outcomeNow())
		}
	}
	return success(n)
}

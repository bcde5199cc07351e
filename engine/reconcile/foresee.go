package reconcile

import (
	"errors"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/condition"
	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// This file has what a pass does differently under Pass.Foresee. What only a run
// can know is a placeholder. A decision that needs one is reported as a Doubt, and
// the pass takes the way that shows the most.

const (
	// maxForeseenItems bounds the items of a loop that are looked at.
	maxForeseenItems = 1000
	// Beyond maxForeseenNodes, a recursion gets no further level and a loop only
	// fewForeseenItems. Beyond twice as many, it gets one.
	maxForeseenNodes = 50_000
	fewForeseenItems = 10
)

// alternatives are how a node may turn out, other than as foreseen.
type alternatives struct {
	skipped, omitted bool
	// doubted is set by any doubt that may change what it does, and shortened for a loop that was not seen to its end.
	doubted, shortened bool
}

func (r *Run) doubt(n *node, kind model.DoubtKind, text string) {
	r.current.effects.Doubts = append(r.current.effects.Doubts, model.Doubt{Node: n.ID, Kind: kind, Text: text})
	n.may.doubted = true
	switch kind {
	case model.DoubtWhen, model.DoubtItems:
		n.may.skipped = true
		n.parent.may.skipped = n.parent.may.skipped || n.Role == model.RoleItem
	case model.DoubtDepends:
		n.may.omitted = true
	}
}

// undecided returns the condition that an error says is unknown.
func undecided(err error) (string, bool) {
	text, ok := errors.AsType[expression.UnknownError](err)
	return string(text), ok
}

func (e *evaluator) unknown(text string) bool { return e.foresee && model.HasUnknown(text) }

// unforeseeable returns the placeholder for a variable that only a run can give.
func (s scope) unforeseeable(name string) (string, bool) {
	root, rest, _ := strings.Cut(name, ".")
	first, field, _ := strings.Cut(rest, ".")
	switch root {
	case "workflow":
		return model.Unknown(name), s.unforeseeableOfWorkflow(first, field)
	case "pod", "node":
		return model.Unknown(name), rest == "name"
	case "item":
		item, ok := s.item()
		if ok && rest != "" && s.unknown(item.Text()) && len(item.Keys()) == 0 {
			return model.Unknown(name, item.Text()), true
		}
	case "steps", "tasks":
		if n, _ := s.sibling(first); n != nil && n.unforeseeable(field) {
			return model.Unknown(s.state.DisplayName(n.ID) + "." + field), true
		}
	}
	return "", false
}

func (s scope) unforeseeableOfWorkflow(field, key string) bool {
	switch field {
	case "name":
		return s.program.Name == ""
	case "status":
		return s.entry() != nil && s.entry().ended()
	case "outputs":
		return strings.HasPrefix(key, "parameters.")
	default:
		return slices.Contains([]string{"uid", "creationTimestamp", "scheduledTime", "duration", "failures"}, field)
	}
}

// unforeseeable leaves to the usual look-up what is sure to be absent, and the
// outputs of a call that is sure to run: those are placeholders already, or constants.
func (n *node) unforeseeable(field string) bool {
	switch {
	case field == "id" || field == "name":
		return true
	case !n.ended():
		return field == "startedAt"
	case n.leftOut() && !n.may.omitted:
		return false
	case field == "outputs.result" || strings.HasPrefix(field, "outputs.parameters"):
		return n.opaque()
	default:
		return slices.Contains(callFields, field)
	}
}

func (n *node) leftOut() bool {
	return n.Status.Phase == model.Skipped || n.Status.Phase == model.Omitted
}

// opaque reports whether a run may leave the node with other outputs than it has here.
func (n *node) opaque() bool {
	return n.may.doubted || n.Kind == model.KindLoop || n.Status.Phase.Unsuccessful()
}

// unforeseeableArtifact stands in for an artifact whose name is unknown, or whose maker is opaque.
func (s scope) unforeseeableArtifact(name string) *model.Artifact {
	if root, rest, _ := strings.Cut(name, "."); !s.unknown(name) {
		call, _, _ := strings.Cut(rest, ".")
		if n, _ := s.sibling(call); root != "steps" && root != "tasks" || n == nil || n.leftOut() || !n.opaque() {
			return nil
		}
		name = model.Unknown(rest)
	}
	return &model.Artifact{Location: &model.Location{Raw: &name}}
}

// foreseeItems lets one item stand for those of a list that is unknown.
func (r *Run) foreseeItems(n *node, items *model.Items) {
	if !r.foresee {
		return
	}
	if slices.ContainsFunc(items.Serial, r.unknown) {
		items.Serial = nil
	}
	var source string
	if s := items.Sequence; s != nil {
		source = "the sequence " + jsonText(s)
	} else if n.call.Loop.Param != "" {
		source = items.List
	}
	if r.unknown(source) {
		r.doubt(n, model.DoubtItems, source)
		items.Sequence, items.List = nil, jsonText([]string{model.Unknown("item", source)})
	}
}

// foresawEnough reports whether a long loop is to end here.
func (r *Run) foresawEnough(n *node) bool {
	l := n.loop()
	limits := [...]int{maxForeseenItems, fewForeseenItems, 1}
	if !r.foresee || l.next < limits[min(len(r.nodes)/maxForeseenNodes, len(limits)-1)] {
		return false
	}
	if !n.may.shortened {
		n.may.shortened = true
		r.current.effects.Doubts = append(r.current.effects.Doubts, model.Doubt{Node: n.ID, Kind: model.DoubtLength, Count: l.items.Len()})
	}
	return true
}

// recursesBlindly reports whether a template calls itself with no end in sight:
// behind an open decision, or with the inputs that it had before.
func (e *evaluator) recursesBlindly(n *node) bool {
	if !e.foresee {
		return false
	}
	blind := n.may.doubted || len(e.nodes) >= maxForeseenNodes
	for above := n.parent; above != nil; above = above.parent {
		if above.Template == n.Template && above.isFrame() && (blind || slices.Equal(above.Inputs.Parameters, n.Inputs.Parameters)) {
			return true
		}
		blind = blind || above.may.doubted
	}
	return false
}

// leaveUnexpanded ends a call as if its template had succeeded.
func (r *Run) leaveUnexpanded(n *node, kind model.DoubtKind, text string) {
	r.doubt(n, kind, text)
	n.Kind = model.KindSkipped
	r.finish(n, completed)
}

// dependsMay reports whether a depends can come out as wanted, if steps may fail or if none does.
func (t *tree) dependsMay(n *node, depends *condition.Depends, wanted, failing bool) bool {
	places := t.layoutOf(n.innerFrame()).places
	return depends.May(wanted, func(task string, result condition.Result, wanted bool) bool {
		other := n.child(places[task].index)
		if other == nil || !other.settled() {
			return other.is(result) == wanted
		}
		return slices.ContainsFunc(other.endings(failing), func(ending condition.Result) bool {
			return other.wouldBe(result, ending) == wanted
		})
	})
}

func (n *node) endings(failing bool) []condition.Result {
	endings := []condition.Result{condition.Succeeded}
	if n.leftOut() {
		endings[0] = condition.Result(n.Status.Phase)
	} else if failing {
		endings = append(endings, condition.Failed, condition.Errored)
	}
	if n.may.skipped {
		endings = append(endings, condition.Skipped)
	}
	if n.may.omitted {
		endings = append(endings, condition.Omitted)
	}
	return endings
}

// wouldBe answers one operand of a depends, had the node ended so.
func (n *node) wouldBe(result, ending condition.Result) bool {
	switch result {
	case "":
		return ending == condition.Succeeded || ending == condition.Skipped
	case condition.Running, condition.Daemoned, condition.AnySucceeded:
		return ending == condition.Succeeded && n.is(result)
	case condition.AllFailed:
		return ending == condition.Failed && n.Kind == model.KindLoop
	default:
		return ending == result
	}
}

// doubtStart reports a new node that was started although a run without failures may not start it.
func (r *Run) doubtStart(n *node) {
	switch {
	case !r.foresee:
	case n.Role == model.RoleRescue:
		r.doubt(n, model.DoubtHandler, model.Unknown(r.state.DisplayName(n.parent.ID)+".status")+" is Failed or Error")
	case n.Role == model.RoleHook:
		s := r.around(n.parent)
		s.self = n.parent
		_, err := s.holds(n.parent.call.Hooks[n.Index].Expression)
		if text, open := undecided(err); open {
			r.doubt(n, model.DoubtHandler, text)
		}
	case n.Role == model.RoleCall && n.call.Depends != "":
		if depends := r.stageOf(n.parent).depends[n.Index]; r.dependsMay(n.parent, depends, false, false) {
			var statuses []string
			for _, task := range depends.Tasks() {
				statuses = append(statuses, model.Unknown(task+".status"))
			}
			r.doubt(n, model.DoubtDepends, model.Unknown(n.call.Depends, statuses...))
		}
	}
}

package reconcile

import (
	"fmt"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// Dialect gives values to a program whose front end has variables and
// expressions of its own. It schedules nothing. All that it knows of a run it
// learns from Ended, so it has no state to store.
type Dialect interface {
	// Lookup resolves a variable that the core does not have, as expression.Scope does.
	Lookup(at Site, name string) (string, error)
	// Prepare returns the module for a leaf's attempt, or its result if it needs no executor.
	Prepare(at Site) (*model.Module, *model.Result, error)
	// Judge turns what an executor reported into the leaf's result.
	Judge(at Site, result model.Result) model.Result
	// Conclude may overrule the verdict of a group that ran to its end, and give it outputs.
	Conclude(at Site, verdict model.Verdict) model.Result
	// Label names an item of the loop at the site. No other item of that loop has the same.
	// Messages show an item by its words, and never as it is, since it may be secret.
	Label(at Site, index int, item string) (name, words string)
	// Keeps says which of the steps of a run that has ended, given in order of id, a retry is not to run again.
	Keeps(steps []Site) []bool
	// Ended is told of each node that ends, and by Load of those that had, in order of id.
	Ended(at Site)
}

// Site is a node, as a Dialect sees it.
type Site struct {
	evaluator *evaluator
	n         *node
}

// Node is the stored node.
func (s Site) Node() *model.Node { return s.n.Node }

// Call is the call that the node makes, or is a part of. The workflow node has none.
func (s Site) Call() *model.Call { return s.n.call }

// Parent returns the node above, if there is one.
func (s Site) Parent() (Site, bool) { return Site{s.evaluator, s.n.parent}, s.n.parent != nil }

// Item is the text of the item that a node with RoleItem runs for.
func (s Site) Item() string { return s.n.parent.loop().items.At(s.n.Index).Text() }

// Env has the pass's time and randomness.
func (s Site) Env() expression.Env { return s.evaluator.inside(s.n).env() }

// dialectVariable asks at the node whose call the text is in, or else at the one whose template it is in.
func (s scope) dialectVariable(name string) (string, error) {
	switch {
	case s.dialect == nil:
		return "", expression.ErrForeign
	case s.callee != nil:
		return s.dialect.Lookup(s.site(s.callee), name)
	default:
		return s.dialect.Lookup(s.site(s.host), name)
	}
}

// prepareModule completes a module's task, or returns the result that makes it needless.
func (e *evaluator) prepareModule(n *node, task *model.Task) (result *model.Result, err error) {
	if n.Kind == model.KindModule {
		task.Action.Module, result, err = e.dialect.Prepare(e.site(n))
	}
	return result, err
}

func (e *evaluator) judgeModule(n *node, result *model.Result) *model.Result {
	if n.Kind != model.KindModule || result.Reason == model.ReasonStopped {
		return result
	}
	return new(e.dialect.Judge(e.site(n), *result))
}

func (r *Run) concludeInDialect(n *node, verdict model.Verdict) model.Verdict {
	if r.dialect == nil {
		return verdict
	}
	result := r.dialect.Conclude(r.site(n), verdict)
	r.edit(n).Outputs = result.Outputs
	return result.Verdict
}

// itemSuffix lets a dialect leave out the index, which another try of the run may not keep.
func (e *evaluator) itemSuffix(n *node, index int) string {
	item := n.loop().items.At(index)
	if e.dialect == nil {
		return fmt.Sprintf("(%d:%s)", index, item.Label())
	}
	name, _ := e.dialect.Label(e.site(n), index, item.Text())
	return "(" + name + ")"
}

// itemWords is how a message shows an item.
func (r *Run) itemWords(n *node, index int) string {
	if masked := r.maskedItem(n, index); masked != "" {
		return masked
	}
	item := n.loop().items.At(index)
	if r.dialect == nil {
		return item.Label()
	}
	_, words := r.dialect.Label(r.site(n), index, item.Text())
	return words
}

func (e *evaluator) tellDialect(n *node) {
	if e.dialect != nil && n.ended() {
		e.dialect.Ended(e.site(n))
	}
}

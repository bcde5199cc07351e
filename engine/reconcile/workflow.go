package reconcile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// createWorkflow makes the node that stands for the run, and resolves the workflow's arguments.
func (r *Run) createWorkflow() {
	n := r.create(nil, model.RoleCall, 0, "")
	n.Kind, n.Hidden = model.KindWorkflow, true
	r.note(model.ConditionInitialized, "")
	r.setPaused(r.program.Suspended && r.state.Retry == nil)
	if err := r.prepare(n, r.prepareWorkflow); err != nil {
		r.finishWorkflow(evaluationError(err))
	}
	r.restoreGlobals()
	r.wake(n)
}

func (r *Run) prepareWorkflow(n *node) (err error) {
	s := r.inside(n)
	if err = s.bindWorkflowArguments(); err != nil {
		return err
	}
	if n.Locks, err = s.claims(r.program.Locks); err != nil {
		return err
	}
	return r.computeLabels(s)
}

// computeLabels records the labels that hold tags, and then those of labelsFrom, which may read them.
func (r *Run) computeLabels(s scope) error {
	set := func(name, value string) {
		control := r.editControl()
		if control.Labels == nil {
			control.Labels = map[string]string{}
		}
		control.Labels[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(r.program.Labels)) {
		if value := s.renderIfPossible(r.program.Labels[name]); value != r.program.Labels[name] {
			set(name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.program.LabelsFrom)) {
		value, err := s.evalText(r.program.LabelsFrom[name])
		if err != nil {
			return fmt.Errorf("label %q: %w", name, err)
		}
		set(name, value)
	}
	return nil
}

func (r *Run) advanceWorkflow(n *node) {
	if r.entry() == nil {
		if !r.hasRoom(n) {
			return
		}
		r.startCall(n, model.RoleCall, 0, "")
	}
	entry := r.entry()
	if !entry.settled() || !r.stopDaemons(n) {
		return
	}
	verdict := entry.Status.Verdict
	if exit := entry.handler(model.RoleExit, 0); exit != nil && exit.Status.Outcome.Unsuccessful() && !verdict.Phase.Unsuccessful() {
		verdict = r.blame(exit, exit.Status.Outcome)
	}
	r.finishWorkflow(verdict)
}

func (r *Run) finishWorkflow(verdict model.Verdict) {
	if verdict.Phase.Unsuccessful() {
		r.note(model.ConditionUnexpected, verdict.Message)
	} else {
		r.note(model.ConditionScheduled, "")
		r.note(model.ConditionCompleted, "")
	}
	r.setPaused(false)
	r.finish(r.workflow(), verdict)
}

// wakeWorkflowHooks has the workflow's hooks judged on every pass, since they
// may read anything: global outputs, or the time.
func (r *Run) wakeWorkflowHooks() {
	if entry := r.entry(); entry != nil && len(entry.call.Hooks) > 0 {
		r.wake(entry)
	}
}

func (r *Run) setPaused(paused bool) {
	if r.state.Control.Paused != paused {
		r.editControl().Paused = paused
	}
}

// note records a condition, unless the run has it.
func (r *Run) note(conditionType, message string) {
	if !slices.ContainsFunc(r.state.Control.Conditions, func(c model.Condition) bool { return c.Type == conditionType }) {
		control := r.editControl()
		control.Conditions = append(control.Conditions, model.Condition{Type: conditionType, At: r.now, Message: message})
	}
}

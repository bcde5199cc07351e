package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/rehearsal"
)

// Step is one attempt at a script, a container, a request or a function, or a suspend that has no duration.
type Step struct {
	// Name is the node's full name, such as "release[0].build(1:arm64)".
	Name     string
	Template string
	Inputs   map[string]string
}

// Result is how a Step ends. The zero value is a success that takes no time.
type Result struct {
	// ExitCode fails the step, or rejects the suspend, unless it is 0.
	ExitCode int
	// Output is what outputs.result reads, and Parameters are the output parameters.
	Output     string
	Parameters map[string]string
	Takes      time.Duration
}

// Outcome is how a run ended.
type Outcome struct {
	// Phase is Succeeded, Failed or Error. Reason is one CamelCase word.
	Phase, Reason, Message string
	// Outputs are the parameters that have a globalName.
	Outputs    map[string]string
	FinishedAt time.Time
}

// Rehearse reconciles a run to its end, on a virtual clock that begins at start.
// It calls perform, one call at a time, in place of each step. Output artifacts
// are taken to exist, and a successCondition to hold. The error is for a run that cannot end.
func (w *Workflow) Rehearse(start time.Time, perform func(Step) Result) (Outcome, error) {
	if !start.After(time.UnixMilli(1)) {
		return Outcome{}, errors.New("a rehearsal must start after the beginning of 1970")
	}
	name := cmp.Or(w.program.Name, w.program.GenerateName+"rehearsal")
	state := &model.State{Submission: model.Submission{ID: "rehearsal", Name: name, CreatedAt: model.At(start), Program: w.program}}
	s := standIn{state: state, perform: perform, asked: map[model.NodeID]bool{}}
	end, err := rehearsal.Run(state, start, rehearsal.World{Perform: s.attempt, Observe: s.answer})
	if err != nil {
		return Outcome{}, err
	}
	status := state.Status()
	return Outcome{
		Phase: string(status.Phase), Reason: string(status.Reason), Message: status.Message,
		Outputs: valuesOf(state.Globals.Parameters), FinishedAt: end,
	}, nil
}

// standIn puts the caller's function in the place of executors and approvers.
type standIn struct {
	state   *model.State
	perform func(Step) Result
	asked   map[model.NodeID]bool
}

func (s standIn) ask(n *model.Node) Result {
	template := s.state.Submission.Program.Templates[n.Template]
	return s.perform(Step{Name: s.state.NodeName(n.ID), Template: template.Name, Inputs: valuesOf(n.Inputs.Parameters)})
}

func (s standIn) attempt(task *model.Task) (model.Result, time.Duration, error) {
	given := s.ask(s.state.Nodes[task.Node])
	result := model.Result{Verdict: model.Verdict{Phase: model.Succeeded}}
	if given.ExitCode != 0 {
		result.Verdict = model.Verdict{Phase: model.Failed, Reason: model.ReasonExitCode, Message: fmt.Sprint("exit code ", given.ExitCode)}
	}
	result.Outputs = model.Outputs{Result: &given.Output, ExitCode: &given.ExitCode}
	result.Outputs.Parameters = parametersOf(given.Parameters)
	for _, artifact := range task.Artifacts {
		artifact.Location = &model.Location{Raw: new("")}
		result.Outputs.Artifacts = append(result.Outputs.Artifacts, artifact)
	}
	return result, max(given.Takes, 0), nil
}

func (s standIn) answer(_ time.Time, effects *model.Effects) (delayed []rehearsal.DelayedEvent) {
	if s.state.Control.Paused {
		delayed = append(delayed, rehearsal.DelayedEvent{Event: model.Event{Kind: model.EventResume}})
	}
	for _, n := range rehearsal.Changed(s.state, effects) {
		if !rehearsal.Suspended(n) || n.Status.WakeAt != 0 || s.asked[n.ID] {
			continue
		}
		s.asked[n.ID] = true
		given := s.ask(n)
		event := model.Event{Kind: model.EventResume, Node: n.ID, Outputs: &model.Outputs{}}
		event.Outputs.Parameters = parametersOf(given.Parameters)
		if given.ExitCode != 0 {
			event.Kind = model.EventReject
		}
		delayed = append(delayed, rehearsal.DelayedEvent{After: max(given.Takes, 0), Event: event})
	}
	return delayed
}

func valuesOf(parameters []model.Parameter) map[string]string {
	values := make(map[string]string, len(parameters))
	for _, p := range parameters {
		values[p.Name] = p.Value
	}
	return values
}

package argo

import (
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// exitHook names the hook that runs when its step or workflow ends.
const exitHook = "exit"

func (s scope) call(m *member) model.Call {
	step := m.step
	s.caller = m
	call := model.Call{Name: m.name, Template: m.callee.key, Depends: m.depends, Loop: s.loop(step)}
	if step.Loops() {
		s.items = itemVariables(step)
	}
	s.checkCalleeTags(step.Callee)
	call.Arguments = s.arguments(step.Arguments)
	call.When, call.After = s.condition(step.When), s.duration("after", step.After.Text)
	s.checkInputs(m.callee, call.Arguments, step.At, s.report.Errorf)
	if on := step.ContinueOn; on != nil {
		call.ContinueOnFailed, call.ContinueOnError = on.Failed, on.Error
	}
	if inline := m.callee.definition; inline != nil && step.Inline.At != nil && step.Template.Value == "" && step.TemplateRef == nil {
		s.compileTemplate(inline, new(s))
	}

	s.afterCall = true
	call.FailedWhen = s.verdict(step.FailedWhen, m.callee.definition)
	call.WantsResult = call.FailedWhen != "" || m.callee.needsResult()
	call.Rescue, call.Always = s.handler(step.Rescue), s.handler(step.Always)
	s.handlers(&call, step.Handlers)
	return call
}

func (s scope) checkCalleeTags(call syntax.Callee) {
	s.text(call.Template)
	if ref := call.TemplateRef; ref != nil {
		s.text(ref.Name)
		s.text(ref.Template)
	}
}

// handler compiles a rescue, an always or a between, which may be absent.
func (s scope) handler(written *syntax.Handler) *model.Call {
	if written == nil {
		return nil
	}
	call, target := s.sideCall(written.Callee, written.At)
	s.checkInputs(target, call.Arguments, written.At, s.report.Errorf)
	return &call
}

// sideCall compiles a call that is no member of a group.
func (s scope) sideCall(written syntax.Callee, at *document.Node) (model.Call, callee) {
	s.atMostOne(at, "template", "templateRef")
	s.checkCalleeTags(written)
	target := s.resolve(written, at)
	return model.Call{Template: target.key, Arguments: s.arguments(written.Arguments), WantsResult: target.needsResult()}, target
}

// handlers adds the exit handler and the hooks to a call.
func (s scope) handlers(call *model.Call, written syntax.Handlers) {
	hooks := written.Hooks
	if name := written.OnExit; name.Value != "" {
		if overruled, both := hooks[exitHook]; both {
			s.report.Warnf(overruled.At, "the exit hook does not run, since onExit is set too")
		}
		hooks = map[string]syntax.Hook{}
		maps.Copy(hooks, written.Hooks)
		hooks[exitHook] = syntax.Hook{Place: document.Place{At: name.At}, Callee: syntax.Callee{Template: name}}
	}
	for _, name := range slices.Sorted(maps.Keys(hooks)) {
		hook := hooks[name]
		if hook.At == nil {
			continue
		}
		handler, target := s.sideCall(hook.Callee, hook.At)
		given := handler.Arguments
		if name == exitHook {
			handler.When, call.OnExit = s.exitCondition(hook.Expression), &handler
			if len(given.Parameters)+len(given.Artifacts) == 0 {
				given = s.runArguments
				if s.partial {
					continue
				}
			}
		} else {
			s.require(hook.At, "a hook other than exit", "expression")
			handler.Name = name
			call.Hooks = append(call.Hooks, model.Hook{Expression: s.expression(hook.Expression), Call: handler})
		}
		if !s.partial || s.group != nil {
			s.checkInputs(target, given, hook.At, s.report.Warnf)
		}
	}
}

// exitCondition turns the expression of an exit hook into a when.
func (s scope) exitCondition(expression document.Text) string {
	switch {
	case expression.Value == "":
		return ""
	case s.group == nil:
		s.report.Warnf(expression.At, "the workflow's exit hook runs whatever its expression says, as in Argo; give the hook another name")
		return ""
	default:
		return "{{=" + s.expression(expression) + "}}"
	}
}

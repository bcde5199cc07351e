package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// errNoValue means that a declaration's source yields nothing.
var errNoValue = errors.New("no value was supplied")

// bindWorkflowArguments resolves the workflow's arguments once, so that every
// use sees the same value. One whose tags cannot all be filled yet is kept as
// written, and filled where it is used.
func (s scope) bindWorkflowArguments() error {
	arguments, inputs := s.program.Entry.Arguments, &s.host.Inputs
	for _, d := range arguments.Parameters {
		parameter := model.Parameter{Name: d.Name}
		if d.Value != nil {
			parameter.Value = *d.Value
		}
		inputs.Parameters = append(inputs.Parameters, parameter)
	}
	for i, d := range arguments.Parameters {
		if d.Verbatim {
			continue
		}
		value, err := s.valueOrDefault(d)
		switch {
		case d.Value != nil && (err != nil || strings.Contains(value, "{{")):
		case err != nil:
			return fmt.Errorf("parameter %q: %w", d.Name, err)
		default:
			inputs.Parameters[i].Value = value
		}
	}
	for _, a := range arguments.Artifacts {
		resolved, err := s.artifact(a)
		if err != nil {
			return fmt.Errorf("artifact %q: %w", a.Name, err)
		}
		inputs.Artifacts = append(inputs.Artifacts, resolved)
	}
	return nil
}

// bindInputs gives each input of a node's template its argument, or else its own value.
func (e *evaluator) bindInputs(n *node, caller scope) error {
	declared := e.template(n).Inputs
	var unbound []model.Declaration
	for _, d := range declared.Parameters {
		value, err := caller.argument(n, d)
		switch {
		case err == nil:
			n.Inputs.Parameters = append(n.Inputs.Parameters, model.Parameter{Name: d.Name, Value: value})
		case errors.Is(err, errNoValue) && (hasOwnValue(d) || !errors.Is(err, expression.ErrAbsent)):
			unbound = append(unbound, d)
		default:
			return fmt.Errorf("argument %q: %w", d.Name, err)
		}
	}
	if err := e.bindOwnValues(n, unbound); err != nil {
		return calleeError{err, model.ReasonEvaluationError}
	}
	return e.bindArtifacts(n, caller)
}

func hasOwnValue(d model.Declaration) bool {
	return d.Value != nil || d.Default != nil || d.ConfigMap != nil || d.Expression != ""
}

// bindOwnValues goes round for as long as one input's value lets another be
// resolved, and leaves all the inputs in the order of their declarations.
func (e *evaluator) bindOwnValues(n *node, unbound []model.Declaration) error {
	if len(unbound) == 0 {
		return nil
	}
	for s := e.inside(n); len(unbound) > 0; {
		var failure error
		before := len(unbound)
		unbound = slices.DeleteFunc(unbound, func(d model.Declaration) bool {
			value, err := s.valueOrDefault(d)
			if err != nil {
				failure = fmt.Errorf("input %q: %w", d.Name, err)
				return false
			}
			n.Inputs.Parameters = append(n.Inputs.Parameters, model.Parameter{Name: d.Name, Value: value})
			return true
		})
		if len(unbound) == before {
			return failure
		}
	}
	ordered := make([]model.Parameter, 0, len(n.Inputs.Parameters))
	for _, d := range e.template(n).Inputs.Parameters {
		value, _ := n.Inputs.Parameter(d.Name)
		ordered = append(ordered, model.Parameter{Name: d.Name, Value: value})
	}
	n.Inputs.Parameters = ordered
	return nil
}

// takesWorkflowArguments holds for the entry point, and for an exit handler,
// of the workflow or of a step, that has no arguments of its own.
func (t *tree) takesWorkflowArguments(n *node) bool {
	own := n.call.Arguments
	return n.call == &t.program.Entry || n.retried().Role == model.RoleExit && len(own.Parameters)+len(own.Artifacts) == 0
}

// argument returns errNoValue if the call has no such argument, or if all of it is an absent output.
func (s scope) argument(n *node, input model.Declaration) (string, error) {
	name := input.Name
	if s.takesWorkflowArguments(n) {
		if _, ok := s.workflow().Inputs.Parameter(name); !ok {
			return "", errNoValue
		}
		return s.workflowParameter(name)
	}
	for _, d := range s.withNames(n.call.Arguments).Parameters {
		if d.Name != name {
			continue
		}
		value, err := s.valueOrDefault(d)
		if hasOwnValue(input) && s.neverGiven(d) {
			return "", errNoValue
		}
		return value, err
	}
	return "", errNoValue
}

// valueOrDefault resolves a declaration that the core can resolve by itself.
func (s scope) valueOrDefault(d model.Declaration) (string, error) {
	value, err := s.value(d)
	if err != nil && d.Default != nil && (errors.Is(err, errNoValue) || d.Expression != "") {
		return s.render(*d.Default)
	}
	return value, err
}

func (s scope) value(d model.Declaration) (string, error) {
	switch {
	case d.Value != nil:
		value, err := s.render(*d.Value)
		if _, whole := expression.OnlyTag(*d.Value); whole && errors.Is(err, expression.ErrAbsent) {
			return "", fmt.Errorf("%w: %w", errNoValue, err)
		}
		return value, err
	case d.Expression != "":
		return s.evalText(d.Expression)
	case d.ConfigMap != nil:
		ref, err := fill(s, *d.ConfigMap)
		if err != nil {
			return "", err
		}
		return s.configMapValue(ref)
	default:
		return "", errNoValue
	}
}

func (s scope) configMapValue(ref model.KeyRef) (string, error) {
	if name := ref.Name + "/" + ref.Key; s.unknown(name) {
		return model.Unknown("ConfigMap "+name, name), nil
	}
	data, found := s.program.ConfigMaps[ref.Name]
	if !found {
		return "", fmt.Errorf("%w: there is no ConfigMap %q; offer it with --templates", errNoValue, ref.Name)
	}
	value, found := data[ref.Key]
	if !found {
		return "", fmt.Errorf("%w: ConfigMap %q has no key %q", errNoValue, ref.Name, ref.Key)
	}
	return value, nil
}

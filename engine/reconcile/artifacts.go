package reconcile

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// errStepSkipped is the absence of a skipped step's artifact. Argo lets a steps
// template have such an output, but not a DAG.
var errStepSkipped = fmt.Errorf("the step was skipped, so %w", expression.ErrAbsent)

// bindArtifacts gives each input artifact the source that its argument has, or else its own.
func (e *evaluator) bindArtifacts(n *node, caller scope) error {
	for _, declared := range e.template(n).Inputs.Artifacts {
		argument, err := caller.artifactArgument(n, declared.Name)
		if err != nil {
			return fmt.Errorf("argument %q: %w", declared.Name, err)
		}
		if argument.Location != nil {
			declared.From, declared.FromExpression, declared.Location, declared.SubPath = "", "", nil, ""
		}
		input, err := e.inside(n).artifact(declared)
		if argument.Location != nil {
			input.Location, input.SubPath, input.Archive = argument.Location, argument.SubPath, argument.Archive
			input.Optional = input.Optional || argument.Optional
		}
		if err == nil && input.Location == nil && !input.Optional {
			err = errNoValue
		}
		if err != nil {
			return calleeError{fmt.Errorf("input artifact %q: %w", declared.Name, err), model.ReasonArtifactError}
		}
		n.Inputs.Artifacts = append(n.Inputs.Artifacts, input)
	}
	return nil
}

func (s scope) artifactArgument(n *node, name string) (model.Artifact, error) {
	if s.takesWorkflowArguments(n) {
		if a := s.workflow().Inputs.Artifact(name); a != nil {
			return *a, nil
		}
		return model.Artifact{}, nil
	}
	arguments := s.withNames(n.call.Arguments).Artifacts
	if i := slices.IndexFunc(arguments, func(a model.Artifact) bool { return a.Name == name }); i >= 0 {
		return s.artifact(arguments[i])
	}
	return model.Artifact{}, nil
}

// artifact fills an artifact's tags and follows its from. If that leads
// nowhere and the artifact is optional, it is left without a Location.
func (s scope) artifact(declared model.Artifact) (model.Artifact, error) {
	from, fromExpression := declared.From, declared.FromExpression
	declared.From, declared.FromExpression = "", ""
	a, err := fill(s, declared)
	if err != nil || from+fromExpression == "" {
		return a, err
	}
	source, err := s.artifactSource(from, fromExpression)
	if err != nil {
		if a.Optional && (errors.Is(err, expression.ErrAbsent) || errors.Is(err, expression.ErrUndefined)) {
			return a, nil
		}
		return a, err
	}
	a.Location, a.Archive = source.Location, source.Archive
	if source.SubPath != "" {
		a.SubPath = path.Join(source.SubPath, a.SubPath)
	}
	return a, nil
}

// artifactSource finds the artifact that a tag names. In an expression an
// artifact stands for its own name, so an expression yields such a name too.
func (s scope) artifactSource(from, fromExpression string) (*model.Artifact, error) {
	if fromExpression == "" {
		tag := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(from), "{{"), "}}")
		var isExpression bool
		fromExpression, isExpression = strings.CutPrefix(tag, "=")
		if !isExpression {
			name, err := s.render(strings.TrimSpace(tag))
			if err != nil {
				return nil, err
			}
			return s.artifactNamed(name)
		}
	}
	name, err := s.evalText(fromExpression)
	if err != nil {
		return nil, err
	}
	return s.artifactNamed(name)
}

func (s scope) artifactNamed(name string) (*model.Artifact, error) {
	if s.foresee {
		if a := s.unforeseeableArtifact(name); a != nil {
			return a, nil
		}
	}
	var values *model.Values
	holder, artifact, _ := strings.Cut(name, ".artifacts.")
	switch parts := strings.Split(holder, "."); {
	case holder == "inputs":
		values = &s.host.Inputs
	case holder == "workflow.outputs":
		values = s.globalsSeen()
	case len(parts) == 3 && (parts[0] == "steps" || parts[0] == "tasks") && parts[2] == "outputs":
		values = &model.Values{}
		if n, _ := s.sibling(parts[1]); n != nil {
			if n.leftOut() && s.host.Kind == model.KindSteps {
				return nil, fmt.Errorf("%s was not produced: %w", name, errStepSkipped)
			}
			values = &n.Status.Outputs.Values
		}
	default:
		return nil, fmt.Errorf("%q does not name an artifact", name)
	}
	if a := values.Artifact(artifact); a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("%s was not produced: %w", name, expression.ErrAbsent)
}

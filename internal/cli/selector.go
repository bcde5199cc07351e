package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

// requirement is one term of a selector, in Kubernetes' form. With no operator, it is about whether the name is there.
type requirement struct {
	name, value       string
	compares, negated bool
}

var requirementForm = regexp.MustCompile(`^\s*(?:(!?)([^!=\s]+)|([^!=\s]+)\s*(==|=|!=)\s*(.*?))\s*$`)

// requirements is a flag that takes terms with commas between them, all of which must hold.
type requirements []requirement

func (r *requirements) String() string { return "" }
func (r *requirements) Type() string   { return "selector" }

func (r *requirements) Set(text string) error {
	for term := range strings.SplitSeq(text, ",") {
		m := requirementForm.FindStringSubmatch(term)
		if m == nil {
			return fmt.Errorf("a term is NAME=VALUE, NAME!=VALUE, NAME or !NAME, not %q", term)
		}
		*r = append(*r, requirement{name: m[2] + m[3], value: m[5], compares: m[4] != "", negated: m[1] == "!" || m[4] == "!="})
	}
	return nil
}

func (r *requirements) metBy(values map[string]string) bool {
	return !slices.ContainsFunc(*r, func(term requirement) bool {
		got, has := values[term.name]
		return (has && (!term.compares || got == term.value)) == term.negated
	})
}

// equalities has the terms of the form NAME=VALUE.
func (r *requirements) equalities() map[string]string {
	values := map[string]string{}
	for _, term := range *r {
		if term.compares && !term.negated {
			values[term.name] = term.value
		}
	}
	return values
}

// nodeSelector is Argo's --node-field-selector.
type nodeSelector struct{ requirements }

func (s *nodeSelector) register(command *cobra.Command, purpose string) {
	command.Flags().Var(s, "node-field-selector", purpose+" `FIELDS`, such as displayName=build,phase!=Failed")
}

func (s *nodeSelector) given() bool { return len(s.requirements) > 0 }

// Set refuses a field that no node has, since "FIELD!=VALUE" would then select them all.
func (s *nodeSelector) Set(text string) error {
	if err := s.requirements.Set(text); err != nil {
		return err
	}
	fixed := fieldsOf(&view.Node{})
	for _, term := range s.requirements {
		if _, known := fixed[term.name]; !known && !inputField.MatchString(term.name) {
			return fmt.Errorf("a node has no field %q; use %s or inputs.parameters.NAME.value", term.name, strings.Join(slices.Sorted(maps.Keys(fixed)), ", "))
		}
	}
	return nil
}

var inputField = regexp.MustCompile(`^inputs\.parameters\..+\.value$`)

func fieldsOf(n *view.Node) map[string]string {
	ref := cmp.Or(n.TemplateRef, &view.TemplateRef{})
	fields := map[string]string{
		"id": n.ID, "name": n.Name, "displayName": n.DisplayName, "phase": string(n.Phase),
		"templateName": n.TemplateName, "templateRef.name": ref.Name, "templateRef.template": ref.Template,
	}
	for _, p := range n.Inputs.Parameters {
		fields["inputs.parameters."+p.Name+".value"] = p.Value
	}
	return fields
}

func (s *nodeSelector) selects(n *view.Node) bool { return s.metBy(fieldsOf(n)) }

// find returns the selected nodes of a run, of which there must be some.
func (s *nodeSelector) find(ctx context.Context, backend service.Interface, name string) ([]*view.Node, error) {
	run, err := getWhole(ctx, backend, name)
	if err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(run.Ordered(), func(n *view.Node) bool { return !s.selects(n) })
	if len(nodes) == 0 {
		return nil, runs.Errorf(runs.ErrNotFound, "no node of run %s fits --node-field-selector", run.Metadata.Name)
	}
	return nodes, nil
}

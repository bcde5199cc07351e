package argo

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
)

// advice says what may have been meant by an unknown variable.
func (s scope) advice(u use, root string) string {
	readsMember := root == "steps" || root == "tasks"
	switch indexed := u.asIndex(); {
	case indexed != "":
		return "; a hyphen in an expression subtracts, so write " + indexed
	case root == "item" && s.items == nil:
		return "; only a step with withItems, withParam or withSequence has an item, which it can pass on as an argument"
	case readsMember && s.group == nil:
		return "; only the template that holds a step can read from it, and pass the value on as an argument"
	case readsMember && root != s.group.root:
		return fmt.Sprintf("; did you mean %q?", s.group.root+strings.TrimPrefix(u.Name, root))
	case readsMember:
		name, _, _ := strings.Cut(strings.TrimPrefix(u.Name, root+"."), ".")
		return ": this template has no " + strings.TrimSuffix(root, "s") + " of that name" + s.report.Suggest(name, maps.Keys(s.group.byName))
	}
	switch suggestion := s.report.Suggest(u.Name, s.variableNames); {
	case suggestion != "":
		return suggestion
	case root == "inputs":
		return "; declare it under this template's inputs"
	case strings.HasPrefix(u.Name, "workflow.parameters.") && s.bound != nil:
		return "; declare it under spec.parameters"
	case strings.HasPrefix(u.Name, "workflow.parameters.") && s.unit != nil && s.unit.prefix != "":
		return "; declare it in the workflow that is run, since templateRef takes a template without its document's arguments"
	case strings.HasPrefix(u.Name, "workflow.parameters."):
		return "; declare it under spec.arguments.parameters"
	default:
		return ""
	}
}

// variableNames yields the variables of this place, but for those of a group's members.
func (s scope) variableNames(yield func(string) bool) {
	sets := append(s.visible(), variables{}.add(s.extra...))
	if s.judged != nil {
		sets = append(sets, s.judged.results)
	}
	for _, set := range sets {
		for name := range set.names("") {
			if !yield(name) {
				return
			}
		}
	}
}

var restOfHyphenatedName = regexp.MustCompile(`^(-\w+)+`)

// asIndex returns a['b-c'] for the a.b of an expression that says a.b-c, and otherwise "".
func (u use) asIndex() string {
	_, after, _ := strings.Cut(u.in.Value, u.Name)
	dot, rest := strings.LastIndexByte(u.Name, '.'), restOfHyphenatedName.FindString(after)
	if !u.inExpression() || dot < 0 || rest == "" {
		return ""
	}
	return fmt.Sprintf("%s['%s%s']", u.Name[:dot], u.Name[dot+1:], rest)
}

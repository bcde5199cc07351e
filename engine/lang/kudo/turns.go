package kudo

import (
	"fmt"
	"text/template"
	"text/template/parse"
)

// maxTurns bounds the actions that one rendering goes through in loops and in the templates that it calls.
const maxTurns = 5_000_000

// boundTurns has every loop and every template count what it goes through, since Go's templates have no limit of their own.
func boundTurns(parsed *template.Template) {
	turns := 0
	count := template.FuncMap{"countTurns": func(actions int) (string, error) {
		turns += actions
		if turns > maxTurns {
			return "", fmt.Errorf("the template loops through more than the limit of %d actions", maxTurns)
		}
		return "", nil
	}}
	parsed.Funcs(count)
	for _, t := range parsed.Templates() {
		addCounters(t.Root, true, count)
	}
}

// addCounters returns how many actions a list has, with those of the lists in it.
func addCounters(list *parse.ListNode, repeated bool, count template.FuncMap) int {
	if list == nil {
		return 0
	}
	actions := 1 + len(list.Nodes)
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.RangeNode:
			actions += addCounters(n.List, true, count) + addCounters(n.ElseList, false, count)
		case *parse.IfNode:
			actions += addCounters(n.List, false, count) + addCounters(n.ElseList, false, count)
		case *parse.WithNode:
			actions += addCounters(n.List, false, count) + addCounters(n.ElseList, false, count)
		}
	}
	if repeated {
		counter := template.Must(template.New("").Funcs(count).Parse(fmt.Sprintf("{{countTurns %d}}", actions+countingActions)))
		list.Nodes = append(counter.Root.Nodes, list.Nodes...)
	}
	return actions
}

// countingActions is what the counting itself costs.
const countingActions = 4

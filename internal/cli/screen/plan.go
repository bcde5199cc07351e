package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/internal/dryrun/preview"
)

// maxPlanLine bounds a value or a command in a plan. Its JSON has them whole.
const maxPlanLine = 400

// Plan shows what a run would do, as a tree.
func (s *Screen) Plan(plan *preview.Preview) {
	var lines []string
	for _, parameter := range plan.Parameters {
		lines = append(lines, cell(parameter.String(), maxPlanLine))
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	lines = s.planned(lines, plan.Root, "", "")
	s.print(append(lines, "", planSummary(plan.Counts))...)
}

// planned adds a node's lines. The first starts with head, and the others with indent.
func (p palette) planned(lines []string, n *preview.Node, head, indent string) []string {
	lines = append(lines, p.paint(faint, head)+p.plannedTitle(n))
	below := slices.Concat(n.Children, n.Handlers)
	margin := p.paint(faint, indent+"│ ")
	if len(below) == 0 {
		margin = p.paint(faint, indent) + "  "
	}
	for _, detail := range p.plannedDetails(n) {
		lines = append(lines, margin+detail)
	}
	for i, child := range below {
		head, rest := "├─ ", "│  "
		folds := i == len(n.Children)-1 && n.Folded != ""
		last := i == len(below)-1
		if last && !folds {
			head, rest = "└─ ", "   "
		}
		lines = p.planned(lines, child, indent+head, indent+rest)
		if last {
			head = "└─ "
		}
		if folds {
			lines = append(lines, p.paint(faint, indent+head+"… "+n.Folded))
		}
	}
	return lines
}

func (p palette) plannedTitle(n *preview.Node) string {
	mark := map[preview.Fate]string{
		preview.Runs: p.paint(green, "○"), preview.Open: p.paint(yellow, "?"), preview.Skipped: p.paint(faint, "–"), preview.Error: p.paint(red, "✗"),
	}[n.Fate]
	var facts []string
	if n.Stage > 0 {
		facts = append(facts, fmt.Sprintf("step %d", n.Stage))
	} else if len(n.After) > 0 {
		facts = append(facts, "after "+strings.Join(n.After, ", "))
	}
	if n.Items > 0 {
		facts = append(facts, Count(n.Items, "item"))
	}
	if n.Template != "" && !strings.HasPrefix(n.Name+"(", n.Template+"(") {
		facts = append(facts, "template "+n.Template)
	}
	title := mark + " " + p.paint(bold, cell(n.Name, maxPlanLine))
	if len(facts) > 0 {
		title += "  " + p.paint(faint, cell(strings.Join(facts, "; "), maxPlanLine))
	}
	return title
}

func (p palette) plannedDetails(n *preview.Node) (details []string) {
	for _, decision := range n.Decisions {
		details = append(details, p.paint(yellow, cell(decision.String(), noWidth)))
	}
	switch n.Fate {
	case preview.Skipped:
		details = append(details, "skipped: "+cell(n.Message, noWidth))
	case preview.Error:
		details = append(details, p.paint(red, "error: ")+cell(n.Message, noWidth))
	}
	for _, input := range n.Inputs {
		details = append(details, cell(input.String(), maxPlanLine))
	}
	if n.Action != "" {
		details = append(details, p.paint(cyan, "$ ")+cell(n.Action, maxPlanLine))
	}
	shown := strings.Join(details, "\n")
	if unsaid := slices.DeleteFunc(slices.Clone(n.WaitsFor), func(source string) bool { return strings.Contains(shown, source) }); len(unsaid) > 0 {
		details = append(details, cell("waits for "+strings.Join(unsaid, ", "), noWidth))
	}
	for _, note := range n.Notes {
		details = append(details, p.paint(faint, cell(note, maxPlanLine)))
	}
	return details
}

func planSummary(counts preview.Counts) string {
	parts := []string{Count(counts.Runs, "step") + " to run"}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	add(counts.Open, fmt.Sprintf("%d that only a run can decide", counts.Open))
	add(counts.Skipped, fmt.Sprintf("%d skipped", counts.Skipped))
	add(counts.Errors, Count(counts.Errors, "error"))
	add(counts.Unexamined, Count(counts.Unexamined, "item")+" not examined")
	return strings.Join(parts, ", ") + ". Nothing was run."
}

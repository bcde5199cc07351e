package preview

import (
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// version is that of a Preview's JSON.
const version = 1

// Preview is what a run would do. In its texts, what is not known yet stands in ‹angles›.
type Preview struct {
	Version    int     `json:"version"`
	Name       string  `json:"name"`
	Parameters []Input `json:"parameters,omitempty"`
	Counts     Counts  `json:"counts"`
	// Fails is set if there is an error that no open decision can avoid.
	Fails bool  `json:"fails"`
	Root  *Node `json:"root"`
}

// Fate is what becomes of a node, provided that the run gets to its parent.
type Fate string

// The fates.
const (
	Runs    Fate = "runs"
	Open    Fate = "open" // only a run can tell
	Skipped Fate = "skipped"
	Error   Fate = "error"
)

// Counts sums up steps. A step is open if it, or a node above it, is.
type Counts struct {
	Runs    int `json:"runs"`
	Open    int `json:"open"`
	Skipped int `json:"skipped"`
	Errors  int `json:"errors"`
	// Unexamined counts the items that were not looked at.
	Unexamined int `json:"unexamined"`
}

// Node is a step, a group of them, or a loop.
type Node struct {
	Name     string     `json:"name"`
	Type     model.Kind `json:"type"`
	Template string     `json:"template,omitempty"`
	// Stage numbers the step groups of a Steps template, from 1. After names the siblings that it follows.
	Stage int      `json:"stage,omitempty"`
	After []string `json:"after,omitempty"`

	Fate Fate `json:"fate"`
	// Message says why it is skipped, or what the error is.
	Message   string     `json:"message,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	Inputs    []Input    `json:"inputs,omitempty"`
	// Action is a leaf's command, request or function. WaitsFor lists all that it needs and is not known yet.
	Action   string   `json:"action,omitempty"`
	WaitsFor []string `json:"waitsFor,omitempty"`
	// Notes tell of what acts only in a run, such as retries, as it is written.
	Notes []string `json:"notes,omitempty"`

	// Items counts a loop's items, if they are known. Children lacks the last Unexamined.
	Items      int     `json:"items,omitempty"`
	Unexamined int     `json:"unexamined,omitempty"`
	Children   []*Node `json:"children,omitempty"`
	Handlers   []*Node `json:"handlers,omitempty"`
	// Folded sums up the items that Fold took out.
	Folded string `json:"-"`

	between bool
}

// Decision is one that only a run can make.
type Decision struct {
	Kind     model.DoubtKind `json:"kind"`
	Text     string          `json:"text"`
	WaitsFor []string        `json:"waitsFor,omitempty"`
}

func (d Decision) String() string {
	var text string
	switch d.Kind {
	case model.DoubtItems:
		text = "once for each item of " + d.Text
	case model.DoubtTarget:
		text = "only what is needed for the target " + d.Text
	case model.DoubtTemplate:
		text = "calls the template " + d.Text
	case model.DoubtRecursion:
		text = "calls " + d.Text + " again, which is shown above"
	default:
		text = "only if " + d.Text
	}
	return withSources(text, d.WaitsFor)
}

// Input is a parameter or an artifact.
type Input struct {
	Name     string   `json:"name"`
	Value    string   `json:"value"`
	Artifact bool     `json:"artifact,omitempty"`
	WaitsFor []string `json:"waitsFor,omitempty"`
}

func (i Input) String() string { return withSources(i.Name+" = "+i.Value, i.WaitsFor) }

// withSources names what a text waits for, unless it does so itself.
func withSources(text string, sources []string) string {
	for _, source := range sources {
		if !strings.Contains(text, "‹"+source+"›") {
			return text + " (waits for " + strings.Join(sources, ", ") + ")"
		}
	}
	return text
}

// count adds up the steps of a node, which is open if one above it is.
func (p *Preview) count(n *Node, open bool) {
	open = open || len(n.Decisions) > 0
	p.Counts.Unexamined += n.Unexamined
	switch {
	case n.Fate == Error:
		p.Counts.Errors++
		p.Fails = p.Fails || !open
	case n.Fate == Skipped:
		p.Counts.Skipped++
	case len(n.Children) > 0:
	case open:
		p.Counts.Open++
	default:
		p.Counts.Runs++
	}
	for _, below := range n.below() {
		p.count(below, open)
	}
}

func (n *Node) below() []*Node {
	return append(n.Children[:len(n.Children):len(n.Children)], n.Handlers...)
}

const (
	// A loop of more than foldAbove items shows the first foldTo of each fate.
	foldAbove = 8
	foldTo    = 3
)

// Fold shortens the long loops at and below a node.
func (n *Node) Fold() {
	var parts []string
	hidden := 0
	if n.Items > foldAbove {
		seen, kept, shown := map[Fate]int{}, n.Children[:0], false
		for _, child := range n.Children {
			if !child.between {
				fate := child.gravestFate()
				seen[fate]++
				shown = seen[fate] <= foldTo
			}
			if shown {
				kept = append(kept, child)
			}
		}
		n.Children = kept
		for _, fate := range []Fate{Runs, Open, Skipped, Error} {
			if more := seen[fate] - foldTo; more > 0 {
				hidden, parts = hidden+more, append(parts, fmt.Sprintf("%d %s", more, fateWords[fate]))
			}
		}
	}
	if n.Unexamined > 0 {
		parts = append(parts, fmt.Sprintf("%d not examined", n.Unexamined))
	}
	if len(parts) > 0 {
		n.Folded = fmt.Sprintf("%d more: %s", hidden+n.Unexamined, strings.Join(parts, ", "))
	}
	for _, below := range n.below() {
		below.Fold()
	}
}

var fateWords = map[Fate]string{Runs: "to run", Open: "open", Skipped: "skipped", Error: "in error"}

// gravestFate keeps an item with an error inside from being folded among the sound ones.
func (n *Node) gravestFate() Fate {
	for _, below := range n.below() {
		if below.gravestFate() == Error {
			return Error
		}
	}
	return n.Fate
}

package preview

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxLabelRunes bounds a line of a label.
const maxLabelRunes = 100

// Mermaid returns the plan as a flowchart.
func (p *Preview) Mermaid() string {
	c := &chart{}
	c.line(0, "flowchart TD")
	c.draw(p.Root, 1)
	c.line(1, "classDef open stroke-dasharray:6 4")
	c.line(1, "classDef skipped fill:#eee,stroke:#aaa,color:#777")
	c.line(1, "classDef error stroke:#d00,stroke-width:3px")
	return c.String()
}

type chart struct {
	strings.Builder
	ids int
}

func (c *chart) line(depth int, format string, args ...any) {
	c.WriteString(strings.Repeat("  ", depth) + fmt.Sprintf(format, args...) + "\n")
}

// newID keeps users' names out of the chart's syntax.
func (c *chart) newID() string {
	c.ids++
	return fmt.Sprintf("n%d", c.ids)
}

// draw adds a node with its handlers, and returns its id.
func (c *chart) draw(n *Node, depth int) string {
	id := c.newID()
	if len(n.Children) == 0 {
		c.line(depth, `%s["%s"]`, id, label(n, "<br>"))
	} else {
		// A second line of a title would lie under the nodes.
		c.line(depth, `subgraph %s["%s"]`, id, label(n, " — "))
		c.drawChildren(n, depth+1)
		c.line(depth, "end")
	}
	if n.Fate != Runs {
		c.line(depth, "class %s %s", id, n.Fate)
	}
	for _, handler := range n.Handlers {
		c.line(depth, "%s -.-> %s", id, c.draw(handler, depth))
	}
	return id
}

func (c *chart) drawChildren(n *Node, depth int) {
	ids := map[string]string{}
	for _, child := range n.Children {
		ids[child.Name] = c.draw(child, depth)
		for _, before := range child.After {
			if from, drawn := ids[before]; drawn {
				c.line(depth, "%s --> %s", from, ids[child.Name])
			}
		}
	}
	if n.Folded != "" {
		c.line(depth, `%s(["%s"])`, c.newID(), escape(n.Folded))
	}
}

func label(n *Node, separator string) string {
	lines := []string{n.Name}
	for _, decision := range n.Decisions {
		lines = append(lines, decision.String())
	}
	if n.Message != "" {
		lines = append(lines, fmt.Sprintf("%s: %s", n.Fate, n.Message))
	}
	for i := range lines {
		lines[i] = escape(lines[i])
	}
	return strings.Join(lines, separator)
}

// escape writes as a numeric entity all that Mermaid, Markdown or HTML might act on.
func escape(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxLabelRunes {
		runes = append(runes[:maxLabelRunes], '…')
	}
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		switch {
		case !unicode.IsPrint(r):
			out.WriteRune(unicode.ReplacementChar)
		case inWord(i), slices.Contains([]rune(" ,(/=‹›…"), r), (r == '-' || r == '.') && inWord(i-1) && inWord(i+1):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	// Mermaid takes any line with "direction TB" for that statement, and Markdown makes a link of "www.".
	return strings.NewReplacer("direction ", "direction#32;", "www.", "www#46;").Replace(out.String())
}

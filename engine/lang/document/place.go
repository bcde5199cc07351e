package document

import (
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// Problem returns a problem with the node's place and no message, for what is judged later, outside a Report.
func (n *Node) Problem() model.Problem { return problemAt(n, false, "") }

// Where names the file and the line.
func (n *Node) Where() string { return fmt.Sprintf("%s:%d", n.source.name, n.line) }

// Within returns the place of the first fragment in a string that spans lines,
// such as a script. It returns the node itself if it finds none.
func (n *Node) Within(fragment string) *Node {
	if n == nil {
		return nil
	}
	before, _, found := strings.Cut(n.Text, fragment)
	if !found || !strings.Contains(n.Text, "\n") {
		return n
	}
	// A block scalar's text starts on the line after its indicator.
	number := n.line + 1 + strings.Count(before, "\n")
	if indent, _, found := strings.Cut(n.source.line(number), fragment); found {
		return n.source.at(number, len([]rune(indent))+1)
	}
	return n
}

// Top returns a place that stands for a file as a whole.
func Top(file model.File) *Node {
	return (&source{name: file.Name}).at(0, 0)
}

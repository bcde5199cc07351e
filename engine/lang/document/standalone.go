package document

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// Standalone returns a file that holds only this node: its lines as they were
// written if those say the same by themselves, and otherwise its JSON.
func (n *Node) Standalone() []byte {
	lines := n.source.allLines()
	first := min(max(n.line, 1), len(lines)) - 1
	end := first + 1
	for first > 0 && !documentMarker.MatchString(lines[first-1]) {
		first--
	}
	for end < len(lines) && !documentMarker.MatchString(lines[end]) {
		end++
	}
	written := strings.Join(lines[first:end], "\n")
	if end < len(lines) {
		written += "\n"
	}
	meaning := n.JSON(&Report{})
	again := Read(model.File{Data: []byte(written), Lenient: n.source.lenient})
	if len(again) == 1 && again[0].Root != nil && again[0].Root.JSON(&Report{}) == meaning {
		return []byte(written)
	}
	var indented bytes.Buffer
	source := []byte(n.Source() + "\n")
	if json.Indent(&indented, source, "", "  ") != nil {
		return source
	}
	return indented.Bytes()
}

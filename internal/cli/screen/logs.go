package screen

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/view"
)

// maxLineBytes is where a line that does not end is broken.
const maxLineBytes = 1 << 20

// LogLines prints chunks of output as whole lines, so that those of different
// steps do not run into each other. It is safe for concurrent use.
type LogLines struct {
	// Match, if set, leaves out the lines that it does not match.
	Match *regexp.Regexp

	screen   *Screen
	prefixed bool

	mu sync.Mutex
	// unfinished has each source's last line, until that ends.
	unfinished map[logSource]string
	// tails is set between Hold and Release.
	tails *tails
}

// tails has the last lines of each step, and the steps in the order in which they came.
type tails struct {
	length int
	lines  map[string][]string
	nodes  []string
}

func (t *tails) add(node string, lines []string) {
	earlier, known := t.lines[node]
	if !known {
		t.nodes = append(t.nodes, node)
	}
	all := slices.Concat(earlier, lines)
	t.lines[node] = slices.Clone(all[max(0, len(all)-t.length):])
}

type logSource struct{ run, node, stream string }

// NewLogLines returns LogLines that start each line with its step's name, if prefixed.
func NewLogLines(screen *Screen, prefixed bool) *LogLines {
	return &LogLines{screen: screen, prefixed: prefixed, unfinished: map[logSource]string{}}
}

// Add prints the lines that a chunk completes.
func (l *LogLines) Add(run string, chunk view.LogChunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	source := logSource{run, chunk.Node, chunk.Stream}
	text := l.unfinished[source] + chunk.Text
	end := strings.LastIndexByte(text, '\n') + 1
	if len(text)-end > maxLineBytes {
		end = len(text)
	}
	l.print(source, text[:end])
	delete(l.unfinished, source)
	if end < len(text) {
		l.unfinished[source] = text[end:]
	}
}

// Flush prints the lines that have not ended.
func (l *LogLines) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, source := range slices.SortedFunc(maps.Keys(l.unfinished), func(a, b logSource) int {
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(b.stream, a.stream))
	}) {
		l.print(source, l.unfinished[source])
	}
	clear(l.unfinished)
}

// FlushNode prints the last line of a step that has ended.
func (l *LogLines) FlushNode(run, node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, source := range []logSource{{run, node, "stdout"}, {run, node, "stderr"}} {
		l.print(source, l.unfinished[source])
		delete(l.unfinished, source)
	}
}

// Hold prints nothing until Release, and keeps only so many of each step's last lines.
func (l *LogLines) Hold(length int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tails = &tails{length: length, lines: map[string][]string{}}
}

// Release prints what was held. Later lines are all printed.
func (l *LogLines) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tails == nil {
		return
	}
	for _, node := range l.tails.nodes {
		l.screen.print(l.tails.lines[node]...)
	}
	l.tails = nil
}

func (l *LogLines) print(source logSource, text string) {
	lines := cleanLines(text)
	if l.Match != nil {
		lines = slices.DeleteFunc(lines, func(line string) bool { return !l.Match.MatchString(line) })
	}
	if l.prefixed && len(lines) > 0 {
		prefix := l.screen.paint(cyan, clean(model.ShortName(source.run, source.node))+":") + " "
		for i := range lines {
			lines[i] = prefix + lines[i]
		}
	}
	if l.tails != nil {
		l.tails.add(source.node, lines)
	} else {
		l.screen.print(lines...)
	}
}

package screen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/stile-workflows/stile/engine/model"
)

// excerptReach is how many characters of a long line are shown on each side of a problem.
const excerptReach = 70

// Problems shows each with its place, its line, and a caret under its column.
func (s *Screen) Problems(problems []model.Problem) {
	var lines []string
	for _, p := range problems {
		c, severity := red, "error:"
		if p.Warning {
			c, severity = yellow, "warning:"
		}
		lines = append(lines, strings.Replace(strings.Join(cleanLines(p.String()), "\n"), severity, s.paint(c, severity), 1))
		if p.Line > 0 && p.Excerpt != "" {
			number := strconv.Itoa(p.Line)
			before, after := splitExcerpt(p.Excerpt, p.Column)
			lines = append(lines,
				s.paint(faint, fmt.Sprintf("  %s | ", number))+before+after,
				s.paint(faint, fmt.Sprintf("  %*s | ", len(number), ""))+pad("", ansi.StringWidth(before))+s.paint(c, "^"))
		}
	}
	s.print(lines...)
}

func splitExcerpt(line string, column int) (before, after string) {
	characters := []rune(strings.ReplaceAll(line, "\t", " "))
	at := min(max(column-1, 0), len(characters))
	from, to := max(0, at-excerptReach), min(len(characters), at+excerptReach)
	before, after = clean(string(characters[from:at])), clean(string(characters[at:to]))
	if from > 0 {
		before = "…" + before
	}
	if to < len(characters) {
		after += "…"
	}
	return before, after
}

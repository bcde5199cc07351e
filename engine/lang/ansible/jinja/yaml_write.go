package jinja

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// yamlWriter lays YAML out as libyaml does. Go's libraries indent lists another way, which would change every file that has one.
type yamlWriter struct {
	strings.Builder
	step, width int
	sorted      bool
	// flow says which collections are written in brackets: all, none, or if it is nil those of scalars.
	flow   Value
	column int
}

func toYAML(step int, flow Value) function {
	return func(c *call) Value {
		w := &yamlWriter{
			step: min(max(asInt(c.arg(0, "indent", step)), 2), 9), width: asInt(c.arg(-1, "width", 80)),
			sorted: truthy(c.arg(-1, "sort_keys", true)), flow: c.arg(-1, "default_flow_style", flow),
		}
		v := c.settle(c.input)
		if c.flag(-1, "explicit_start") {
			w.write("---")
			if w.isBlock(v) {
				w.newline(0)
			} else {
				w.write(" ")
			}
		}
		w.node(v, 0, w.step)
		return w.String() + "\n"
	}
}

func (w *yamlWriter) write(text string) {
	w.WriteString(text)
	w.column += utf8.RuneCountInString(text)
}

func (w *yamlWriter) newline(margin int) {
	w.WriteString("\n" + strings.Repeat(" ", margin))
	w.column = margin
	checkSize(w.Len())
}

// separate writes a space, or goes to a new line if this one is full.
func (w *yamlWriter) separate(margin int) {
	if w.column > w.width && w.width >= 0 {
		w.newline(margin)
	} else {
		w.write(" ")
	}
}

func (w *yamlWriter) isBlock(v Value) bool {
	if isScalar(v) || is[Omit](v) || length(v) == 0 {
		return false
	}
	if w.flow != nil {
		return !truthy(w.flow)
	}
	items := elements(v)
	if d, ok := v.(*Dict); ok {
		items = mapped(items, d.At)
	}
	return slices.ContainsFunc(items, func(item Value) bool { return !isScalar(item) })
}

// entries are the items of a list, or the keys of a dict.
func (w *yamlWriter) entries(v Value) []Value {
	if is[*Dict](v) && w.sorted {
		return slices.SortedStableFunc(slices.Values(elements(v)), compare)
	}
	return elements(v)
}

// node writes a block whose lines start at margin, or any other value, whose further lines start at overflow.
func (w *yamlWriter) node(v Value, margin, overflow int) {
	if !w.isBlock(v) {
		w.inline(v, overflow, false)
		return
	}
	d, isDict := v.(*Dict)
	for i, entry := range w.entries(v) {
		if i > 0 {
			w.newline(margin)
		}
		inner, label := margin+w.step, "-"
		if isDict {
			label, entry = yamlScalar(entry, false)+":", d.At(entry)
		}
		switch w.write(label); {
		case !w.isBlock(entry):
			w.write(" ")
		case !isDict:
			w.write(strings.Repeat(" ", w.step-1))
		case is[*Dict](entry):
			w.newline(inner)
		default:
			inner = margin
			w.newline(inner)
		}
		w.node(entry, inner, inner)
	}
}

func (w *yamlWriter) inline(v Value, margin int, inFlow bool) {
	d, isDict := v.(*Dict)
	brackets := "[]"
	if isDict {
		brackets = "{}"
	} else if !is[[]Value](v) {
		w.folded(yamlScalar(v, inFlow), margin)
		return
	}
	w.write(brackets[:1])
	for i, entry := range w.entries(v) {
		if i > 0 {
			w.write(",")
			w.separate(margin)
		}
		if isDict {
			w.write(yamlScalar(entry, true) + ": ")
			entry = d.At(entry)
		}
		w.inline(entry, margin+w.step, true)
	}
	w.write(brackets[1:])
}

var yamlFoldPiece = regexp.MustCompile(`\n+| +|[^\n ]+`)

// folded writes a scalar, in which a lone space may become a line break, and a line feed takes an empty line.
func (w *yamlWriter) folded(scalar string, margin int) {
	pieces := yamlFoldPiece.FindAllString(scalar, -1)
	for i, piece := range pieces {
		switch atEdge := i == 1 && pieces[0] == "'" || i == len(pieces)-2 && pieces[i+1] == "'"; {
		case piece[0] == '\n':
			w.WriteString(piece)
			w.newline(margin)
		case piece == " " && !atEdge && scalar[0] != '"':
			w.separate(margin)
		default:
			w.write(piece)
		}
	}
}

var (
	yamlNeedsQuotes = regexp.MustCompile("^$|^[ #,\\[\\]{}&*!|>'\"%@`]|^[-?:]( |$)|^(---|\\.\\.\\.)|[ :]$|: | #|\n|" +
		`^(?i:~|null|yes|no|on|off|true|false|=|<<|[-+]?\.inf|\.nan)$|^\d{4}-\d\d-\d\d([Tt ]|$)|^[-+]?[1-9][\d_]*(:[0-5]?\d)+$`)
	yamlNeedsEscapes = regexp.MustCompile(`[\x00-\x09\x0b-\x1f]| \n|\n `)
)

func yamlScalar(v Value, inFlow bool) string {
	text, isText := v.(string)
	switch {
	case is[float64](v) && !strings.Contains(Encode(v), "."):
		return strings.Replace(Encode(v), "e", ".0e", 1)
	case !isText || yamlNeedsEscapes.MatchString(text):
		return Encode(v)
	case yamlNeedsQuotes.MatchString(text), yamlInt.MatchString(text), yamlFloat.MatchString(text), inFlow && strings.ContainsAny(text, ",[]{}:?"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return text
}

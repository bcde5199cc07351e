package expression

import "strings"

// maxTagDepth bounds the nesting of tags. Deeper braces are plain text.
const maxTagDepth = 16

// Kind says what a piece of a text is.
type Kind int

// The kinds of piece.
const (
	Literal       Kind = iota // text outside any tag
	PlainTag                  // {{name}}
	ExpressionTag             // {{= source }}
)

// Piece is a stretch of literal text, or one outermost tag.
type Piece struct {
	Kind Kind
	Text string
}

// part is a piece as written, with the parts inside it if it holds tags.
type part struct {
	Piece
	inner []part
}

// body is what stands between a tag's delimiters.
func (p part) body() string {
	if p.Kind == ExpressionTag {
		return p.Text[len("{{=") : len(p.Text)-len("}}")]
	}
	return p.Text[len("{{") : len(p.Text)-len("}}")]
}

// Split cuts text into pieces, as written.
func Split(text string) []Piece {
	var pieces []Piece
	for _, p := range parse(text, 0) {
		pieces = append(pieces, p.Piece)
	}
	return pieces
}

// OnlyTag returns the variable's name if text is a single plain tag.
func OnlyTag(text string) (name string, ok bool) {
	body, opens := strings.CutPrefix(text, "{{")
	body, closes := strings.CutSuffix(body, "}}")
	if !opens || !closes || strings.HasPrefix(body, "=") || strings.ContainsAny(body, "{}") {
		return "", false
	}
	name = strings.TrimSpace(body)
	return name, name != ""
}

// parse cuts text into parts whose texts add up to it.
func parse(text string, depth int) []part {
	var parts []part
	done := 0
	for _, tag := range outermostTags(text) {
		if tag.start > done {
			parts = append(parts, part{Piece: Piece{Literal, text[done:tag.start]}})
		}
		p := part{Piece: Piece{tag.kind, text[tag.start:tag.end]}}
		if depth+1 < maxTagDepth && strings.Contains(p.body(), "{{") {
			if inner := parse(p.body(), depth+1); len(inner) > 1 || inner[0].Kind != Literal {
				p.inner = inner
			}
		}
		parts = append(parts, p)
		done = tag.end
	}
	if done < len(text) {
		parts = append(parts, part{Piece: Piece{Literal, text[done:]}})
	}
	return parts
}

type span struct {
	kind       Kind
	start, end int
}

// outermostTags pairs the delimiters of text. One without a partner is text.
func outermostTags(text string) []span {
	var tags, open []span
	// One failed search for an expression's end may read all the text, so none follows it.
	balanced := true
	for i := 0; i+1 < len(text); {
		switch {
		case strings.HasPrefix(text[i:], "{{="):
			if balanced {
				var n int
				n, balanced = expressionLength(text[i+3:])
				if balanced {
					tags = append(tags, span{ExpressionTag, i, i + n + 5})
					i += n + 5
					continue
				}
			}
			open = append(open, span{kind: ExpressionTag, start: i})
			i += 3
		case text[i:i+2] == "{{":
			open = append(open, span{kind: PlainTag, start: i})
			i += 2
		case text[i:i+2] == "}}" && len(open) > 0:
			i += 2
			tag := open[len(open)-1]
			open, tag.end = open[:len(open)-1], i
			for len(tags) > 0 && tags[len(tags)-1].start > tag.start {
				tags = tags[:len(tags)-1]
			}
			tags = append(tags, tag)
		default:
			i++
		}
	}
	return tags
}

// expressionLength finds the first "}}" that is outside the strings and the
// braces of the expression with which text starts.
func expressionLength(text string) (n int, ok bool) {
	var quote byte
	depth, comment := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			} else if c == '\\' && quote != '`' {
				i++
			}
		case depth == 0 && strings.HasPrefix(text[i:], "}}"):
			return i, true
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case comment:
			comment = c != '\n'
		case strings.HasPrefix(text[i:], "//"):
			comment = true
		case c == '"' || c == '\'' || c == '`':
			quote = c
		}
	}
	return 0, false
}

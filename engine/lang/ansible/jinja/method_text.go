package jinja

import (
	"regexp"
	"slices"
	"strings"
)

var letters = regexp.MustCompile(`\pL+`)

func onText(f func(string) string) function { return func(c *call) Value { return f(c.text()) } }

func strip(trim func(text, cut string) string) function {
	return func(c *call) Value {
		if chars := c.arg(0, "chars", nil); chars != nil {
			return trim(c.text(), Text(chars))
		}
		return trim(c.text(), whitespace)
	}
}

// within is the text between the optional arguments start and end, and how many characters come before it.
func (c *call) within() (text string, skipped int) {
	if len(c.args) < 2 {
		return c.text(), 0
	}
	start, end := c.arg(1, "", nil), c.arg(2, "", nil)
	return Text(slice(c.input, []Value{start, end, nil})), length(c.input) - length(slice(c.input, []Value{start, nil, nil}))
}

func hasAffix(has func(text, affix string) bool) function {
	return func(c *call) Value {
		text, _ := c.within()
		return slices.ContainsFunc(Listed(c.need(0, "affix")), func(affix Value) bool { return has(text, Text(affix)) })
	}
}

func find(index func(text, part string) int) function {
	return func(c *call) Value {
		text, skipped := c.within()
		at := index(text, Text(c.need(0, "sub")))
		if at < 0 {
			return at
		}
		return skipped + length(text[:at])
	}
}

func indexInText(c *call) Value {
	at := find(strings.Index)(c)
	if at == -1 {
		failf("%.80s is not in the text", repr(c.need(0, "sub")))
	}
	return at
}

func partition(index func(text, part string) int, fromEnd bool) function {
	return func(c *call) Value {
		text, separator := c.text(), Text(c.need(0, "sep"))
		switch at := index(text, separator); {
		case at >= 0:
			return []Value{text[:at], separator, text[at+len(separator):]}
		case fromEnd:
			return []Value{"", "", text}
		}
		return []Value{text, "", ""}
	}
}

func zeroFill(c *call) Value {
	digits := strings.TrimLeft(c.text(), "+-")
	sign := strings.TrimSuffix(c.text(), digits)
	return sign + pad(digits, asInt(c.need(0, "width"))-len(sign), "0", ">")
}

func isLower(c *call) bool {
	return c.text() == strings.ToLower(c.text()) && c.text() != strings.ToUpper(c.text())
}

func isUpper(c *call) bool {
	return c.text() == strings.ToUpper(c.text()) && c.text() != strings.ToLower(c.text())
}

func splitLines(c *call) Value {
	if c.flag(0, "keepends") {
		return List(slices.Collect(strings.Lines(c.text())))
	}
	return Lines(c.text())
}

func justify(align string) function {
	return func(c *call) Value {
		return pad(c.text(), asInt(c.arg(0, "width", 80)), Text(c.arg(1, "fillchar", " ")), align)
	}
}

func consistsOf(class func(rune) bool) function {
	return func(c *call) Value { return c.text() != "" && strings.TrimFunc(c.text(), class) == "" }
}

func replace(c *call) Value {
	old, with := Text(c.need(0, "old")), Text(c.need(1, "new"))
	checkSize(strings.Count(c.text(), old) * len(with))
	return strings.Replace(c.text(), old, with, asInt(c.arg(2, "count", -1)))
}

func split(c *call) Value {
	most := asInt(c.arg(1, "maxsplit", -1))
	if separator := c.arg(0, "sep", nil); separator == "" {
		failf("the separator is empty")
	} else if separator != nil {
		if most >= 0 {
			most = min(most, len(c.text())) + 1
		}
		return List(strings.SplitN(c.text(), Text(separator), most))
	}
	parts := []Value{}
	for rest := strings.TrimLeft(c.text(), whitespace); rest != ""; {
		end := strings.IndexAny(rest, whitespace)
		if end < 0 || len(parts) == most {
			end = len(rest)
		}
		parts, rest = append(parts, rest[:end]), strings.TrimLeft(rest[end:], whitespace)
	}
	return parts
}

func splitFromEnd(c *call) Value {
	separator := c.arg(0, "sep", nil)
	if separator != nil {
		separator = reversed(Text(separator))
	}
	mirrored := &call{frame: c.frame, input: reversed(c.input), args: []Value{separator, c.arg(1, "maxsplit", -1)}}
	return reversed(mapped(elements(split(mirrored)), reversed))
}

func reversed(v Value) Value { return slice(v, []Value{nil, nil, -1}) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines is Python's splitlines.
func Lines(text string) []Value {
	lines := []Value{}
	for line := range strings.Lines(lineEnds.Replace(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

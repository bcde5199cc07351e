package jinja

import (
	"regexp"
	"strings"
)

var (
	pythonSpecial  = regexp.MustCompile(`[()\[\]{}?*+\-|^$\\.&~#\s]`)
	posixSpecial   = regexp.MustCompile(`[\[\].^$*\\]`)
	groupReference = regexp.MustCompile(`^\\(?:(\d\d?)|g<(\w+)>)`)
	// replacementPiece is a reference to a group, an escape, or plain text.
	replacementPiece = regexp.MustCompile(`(?s)\\(?:\d\d?|g<\w+>|.?)|[^\\]+`)
)

// pattern compiles the first argument between two texts. The flags' positions are -1 where they can only be named.
func (c *call) pattern(before, after string, ignorecase, multiline int) *pattern {
	source := before + "(?:" + Text(c.need(0, "pattern")) + ")" + after
	if c.flag(ignorecase, "ignorecase") {
		source = "(?i)" + source
	}
	if c.flag(multiline, "multiline") {
		source = "(?m)" + source
	}
	p := must(c.Cache.patterns.Get(source, compilePattern))
	c.charge(len(p.program.Inst))
	return p
}

func regexEscape(c *call) Value {
	if Text(c.arg(0, "re_type", "python")) == "posix_basic" {
		return posixSpecial.ReplaceAllString(c.text(), `\$0`)
	}
	return pythonSpecial.ReplaceAllString(c.text(), `\$0`)
}

// referredGroup reads \1 or \g<name>.
func (p *pattern) referredGroup(reference string) (group int, ok bool) {
	name := groupReference.FindStringSubmatch(reference)
	if name == nil {
		return 0, false
	}
	return p.group(name[1] + name[2]), true
}

func regexReplace(c *call) Value {
	p, text, left := c.pattern("", "", 2, 3), c.text(), asInt(c.arg(4, "count", 0))
	pieces := replacementPiece.FindAllString(Text(c.arg(1, "replacement", "")), -1)
	var out strings.Builder
	end := 0
	for m := range p.matches(c.Session, text) {
		out.WriteString(text[end:m.slots[0]])
		c.charge(len(pieces))
		for _, piece := range pieces {
			if group, ok := p.referredGroup(piece); ok {
				out.WriteString(printed(m.captured(group)))
			} else {
				out.WriteString(Unescape(piece))
			}
			checkSize(out.Len())
		}
		end, left = m.slots[1], left-1
		if left == 0 {
			break
		}
	}
	return out.String() + text[end:]
}

func regexSearch(c *call) Value {
	p := c.pattern("", "", -1, -1)
	for m := range p.matches(c.Session, c.text()) {
		if len(c.args) <= 1 {
			return m.captured(0)
		}
		return mapped(c.all()[1:], func(reference Value) Value {
			group, ok := p.referredGroup(Text(reference))
			if !ok {
				failf(`%s names no group; write \1 or \g<name>`, repr(reference))
			}
			return m.captured(group)
		})
	}
	return nil
}

func regexFindAll(c *call) Value {
	p, found := c.pattern("", "", 2, 1), []Value{}
	for m := range p.matches(c.Session, c.text()) {
		groups := mapped(p.groups, func(group int) Value { return printed(m.captured(group)) })
		if len(groups) > 2 {
			found = append(found, c.paid(groups[1:]))
		} else {
			found = append(found, c.paid(groups[len(groups)-1]))
		}
	}
	return found
}

// matching makes the tests match, search and regex.
func matching(how string) func(*call) bool {
	return func(c *call) bool {
		var before, after string
		switch Text(c.arg(3, "match_type", how)) {
		case "match":
			before = `\A`
		case "fullmatch":
			before, after = `\A`, `\z`
		}
		for range c.pattern(before, after, 1, 2).matches(c.Session, c.text()) {
			return true
		}
		return false
	}
}

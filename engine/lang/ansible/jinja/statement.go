package jinja

import (
	"regexp"
	"slices"
	"strings"
)

// statement is a compiled part of a template.
type statement func(*frame, *output)

var (
	tagStart     = regexp.MustCompile(`\{[{%#][-+]?`)
	rawEnd       = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	headerOption = regexp.MustCompile(`^\s*(trim_blocks|lstrip_blocks)\s*:\s*["']?(\w+)["']?\s*$`)
)

func parseTemplate(source string, inFile bool) (statement, error) {
	return guard(func() statement {
		p := &parser{source: strings.TrimSuffix(lineEnds.Replace(source), "\n"), inFile: inFile, trimBlocks: true}
		p.header()
		body, _ := p.body()
		return body
	})
}

// header reads a first line such as "#jinja2: lstrip_blocks: True".
func (p *parser) header() {
	line, _, _ := strings.Cut(p.source, "\n")
	options, found := strings.CutPrefix(line, "#jinja2:")
	if !found {
		return
	}
	for option := range strings.SplitSeq(options, ",") {
		match := headerOption.FindStringSubmatch(option)
		if match == nil {
			p.failf("the option %q is not supported; only trim_blocks and lstrip_blocks are", option)
		}
		if on, _ := Bool(match[2]); match[1] == "trim_blocks" {
			p.trimBlocks = on
		} else {
			p.lstrip = on
		}
	}
	p.at = min(len(line)+1, len(p.source))
}

// body reads up to the tag that starts with one of the words, and returns that word.
func (p *parser) body(ends ...string) (statement, string) {
	defer p.nest()()
	var parts []statement
	all := func(f *frame, out *output) {
		f.charge(len(parts))
		for _, part := range parts {
			part(f, out)
		}
	}
	for {
		text, opener := p.textBeforeTag()
		if text != "" {
			parts = append(parts, literalText(text))
		}
		switch opener {
		case "":
			if len(ends) > 0 {
				p.failf("{%% %s %%} is missing", ends[len(ends)-1])
			}
			return all, ""
		case "{#":
			p.comment()
		case "{{":
			p.open("}}")
			e := p.tuple(p.expression)
			p.close()
			parts = append(parts, func(f *frame, out *output) { out.add(f.paid(e.eval(f))) })
		default:
			p.open("%}")
			word := p.name()
			if slices.Contains(ends, word) {
				return all, word
			}
			parts = append(parts, p.statement(word))
		}
	}
}

func literalText(text string) statement {
	return func(f *frame, out *output) { out.add(f.paid(text)) }
}

func (p *parser) textBeforeTag() (text, opener string) {
	start, rest := p.at, p.source[p.at:]
	found := tagStart.FindStringIndex(rest)
	if found == nil {
		p.at = len(p.source)
		return rest, ""
	}
	text, opener = rest[:found[0]], rest[found[0]:found[1]]
	p.at += found[1]
	switch bare := strings.TrimRight(text, " \t"); {
	case strings.HasSuffix(opener, "-"):
		text = strings.TrimRight(text, whitespace)
	case p.lstrip && (opener == "{%" || opener == "{#") && (start+len(bare) == 0 || p.source[start+len(bare)-1] == '\n'):
		text = bare
	}
	return text, opener[:2]
}

func (p *parser) comment() {
	inside, _, found := strings.Cut(p.source[p.at:], "#}")
	if !found {
		p.failf("a comment that starts with {# has no #}")
	}
	p.at += len(inside) + len("#}")
	p.trimAfter(inside[max(len(inside)-1, 0):], true)
}

func (p *parser) open(closer string) {
	p.closer, p.brackets = closer, 0
	p.next()
}

func (p *parser) close() {
	if p.closer == "%}" {
		p.accept(":") // as in Python
	}
	if p.token.kind != tokenClose {
		p.unexpected(p.closer)
	}
	p.trimAfter(p.token.text[:1], p.closer == "%}")
}

func (p *parser) trimAfter(sign string, isBlock bool) {
	switch rest := p.source[p.at:]; {
	case sign == "-":
		p.at += len(rest) - len(strings.TrimLeft(rest, whitespace))
	case sign != "+" && isBlock && p.trimBlocks && strings.HasPrefix(rest, "\n"):
		p.at++
	}
}

// bodyTo closes the tag at hand, and reads through the one that ends its body.
func (p *parser) bodyTo(end string) statement {
	p.close()
	body, _ := p.body(end)
	p.close()
	return body
}

func (p *parser) raw() statement {
	p.trimAfter(p.token.text[:min(len(p.token.text), 1)], false)
	rest := p.source[p.at:]
	found := rawEnd.FindStringSubmatchIndex(rest)
	if found == nil || p.token.kind != tokenClose {
		p.failf("{%% endraw %%} is missing")
	}
	text := rest[:found[0]]
	if rest[found[2]:found[3]] == "-" {
		text = strings.TrimRight(text, whitespace)
	}
	p.at += found[1]
	p.trimAfter(rest[found[4]:found[5]], true)
	return literalText(text)
}

package jinja

import (
	"slices"
	"strings"
)

// expr is a compiled expression. get may give a Lazy. set is nil unless it names a place.
type expr struct {
	get func(*frame) Value
	set func(*frame, Value)
}

func (e expr) eval(f *frame) Value {
	f.charge(1)
	return f.force(e.get(f))
}

func computed(get func(*frame) Value) expr { return expr{get: get} }

func constant(v Value) expr { return computed(func(*frame) Value { return v }) }

func evalAll(f *frame, exprs []expr) []Value {
	return mapped(exprs, func(e expr) Value { return e.eval(f) })
}

func parseCondition(source string) (expr, error) {
	return (&parser{source: source, fillsStrings: true}).loneExpression()
}

func (p *parser) loneExpression() (expr, error) {
	return guard(func() expr {
		p.next()
		e := p.tuple(p.expression)
		if p.token.kind != tokenEnd {
			p.unexpected("the end")
		}
		return e
	})
}

func listOf(items []expr) expr {
	return computed(func(f *frame) Value { return f.made(evalAll(f, items)) })
}

// tuple reads one expression, or several with commas, which make a list.
func (p *parser) tuple(element func() expr) expr {
	items := []expr{element()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && !p.sees(")") && p.token.kind > tokenClose {
		items = append(items, element())
	}
	return listOf(items)
}

func (p *parser) expression() expr {
	defer p.nest()()
	then := p.or()
	if !p.accept("if") {
		return then
	}
	condition, otherwise := p.or(), constant("")
	if p.accept("else") {
		otherwise = p.expression()
	}
	return computed(func(f *frame) Value {
		if truthy(condition.get(f)) {
			return then.get(f)
		}
		return otherwise.get(f)
	})
}

func (p *parser) or() expr  { return p.logical("or", true, p.and) }
func (p *parser) and() expr { return p.logical("and", false, p.not) }

func (p *parser) logical(word string, decisive bool, operand func() expr) expr {
	e := operand()
	for p.accept(word) {
		left, right := e, operand()
		e = computed(func(f *frame) Value {
			if value := left.get(f); truthy(value) == decisive {
				return value
			}
			return right.get(f)
		})
	}
	return e
}

func (p *parser) not() expr {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.nest()()
	operand := p.not()
	return computed(func(f *frame) Value { return !truthy(operand.get(f)) })
}

func (p *parser) comparison() expr {
	first := p.binary(0)
	var signs []string
	var operands []expr
	for {
		sign := p.token.text
		if p.sees("not") && p.following() == "in" {
			p.next()
			sign = "not in"
		}
		if comparisons[sign] == nil {
			break
		}
		p.next()
		signs, operands = append(signs, sign), append(operands, p.binary(0))
	}
	if signs == nil {
		return first
	}
	return computed(func(f *frame) Value {
		left := first.eval(f)
		for i, sign := range signs {
			right := operands[i].get(f)
			if !strings.HasSuffix(sign, "in") {
				right = f.force(right)
			}
			f.chargeComparison(left, right)
			if !comparisons[sign](left, right) {
				return false
			}
			left = right
		}
		return true
	})
}

// precedence lists the binary operators, loosest first.
var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) binary(level int) expr {
	if level == len(precedence) {
		return p.filtered(p.unary())
	}
	e := p.binary(level + 1)
	for slices.ContainsFunc(precedence[level], p.sees) {
		sign := p.token.text
		p.next()
		left, right := e, p.binary(level+1)
		e = computed(func(f *frame) Value { return f.made(f.operate(sign, defined(left.eval(f)), defined(right.eval(f)))) })
	}
	return e
}

func (p *parser) unary() expr {
	sign := p.token.text
	if !p.accept("-") && !p.accept("+") {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	operand := p.unary()
	return computed(func(f *frame) Value { return f.operate(sign, 0, defined(operand.eval(f))) })
}

var constants = map[string]Value{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expr {
	switch t := p.token; {
	case t.kind == tokenLiteral:
		for p.next(); is[string](t.value) && is[string](p.token.value); p.next() {
			t.value = Text(t.value) + Text(p.token.value)
		}
		if text, ok := t.value.(string); ok && p.fillsStrings && HasTags(text) {
			return computed(func(f *frame) Value {
				defer f.descend()()
				if body, err := f.Cache.text(text); err == nil {
					return body.capture(f.inner())
				}
				return text
			})
		}
		return constant(t.value)
	case t.kind == tokenName:
		p.next()
		if value, ok := constants[t.text]; ok {
			return constant(value)
		}
		if p.sees("(") && slices.Contains([]string{"lookup", "query", "q"}, t.text) {
			return p.lookupCall(t.text)
		}
		return expr{func(f *frame) Value { return f.lookup(t.text) }, func(f *frame, v Value) { f.replace(t.text, v) }}
	case p.accept("("):
		if p.accept(")") {
			return listOf(nil)
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		var items []expr
		p.separated("]", func() { items = append(items, p.expression()) })
		return listOf(items)
	case p.accept("{"):
		var pairs []expr
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			pairs = append(pairs, key, p.expression())
		})
		return computed(func(f *frame) Value { return f.made(NewDict(evalAll(f, pairs)...)) })
	}
	p.unexpected("a value")
	return expr{}
}

func (p *parser) lookupCall(name string) expr {
	outside := p.fillsStrings
	p.fillsStrings = true
	args := p.arguments()
	p.fillsStrings = outside
	return computed(func(f *frame) Value { return args.eval(f, nil).invoke(f.lookup(name)) })
}

func (p *parser) separated(closer string, element func()) {
	for !p.accept(closer) {
		element()
		if !p.sees(closer) {
			p.expect(",")
		}
	}
}

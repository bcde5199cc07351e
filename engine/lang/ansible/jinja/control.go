package jinja

import (
	"fmt"
)

func (p *parser) statement(word string) statement {
	switch word {
	case "if":
		return p.conditional()
	case "for":
		return p.loop()
	case "set":
		return p.assignment()
	case "with":
		return p.with()
	case "macro":
		return p.macro()
	case "filter":
		return p.filterBlock()
	case "include":
		return p.include()
	case "import", "from":
		return p.importing(word == "from")
	case "extends":
		return p.extends()
	case "block":
		return p.block()
	case "raw":
		return p.raw()
	}
	p.failf("{%% %s %%} is not supported here", word)
	return nil
}

func nothing(*frame, *output) {}

func (p *parser) conditional() statement {
	defer p.nest()()
	condition, otherwise := p.expression(), statement(nothing)
	p.close()
	then, end := p.body("elif", "else", "endif")
	switch end {
	case "elif":
		otherwise = p.conditional()
	case "else":
		otherwise = p.bodyTo("endif")
	default:
		p.close()
	}
	return func(f *frame, out *output) {
		if truthy(condition.get(f)) {
			then(f, out)
		} else {
			otherwise(f, out)
		}
	}
}

// target reads the names that a for or a set binds.
func (p *parser) target() func(*frame, Value) {
	defer p.nest()()
	var parts []func(*frame, Value)
	for more := true; more; more = p.accept(",") {
		if p.accept("(") {
			parts = append(parts, p.target())
			p.expect(")")
		} else if name := p.name(); p.accept(".") {
			field := p.name()
			parts = append(parts, func(f *frame, v Value) { asNamespace(f.lookup(name)).Set(field, v) })
		} else {
			parts = append(parts, func(f *frame, v Value) { f.define(name, v) })
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return func(f *frame, v Value) {
		values := elements(v)
		if len(values) != len(parts) {
			failf("%d values cannot be given to %d names", len(values), len(parts))
		}
		for i, bind := range parts {
			bind(f, values[i])
		}
	}
}

// namespace is the one kind of value that a template can change in place.
type namespace struct{ *Dict }

func asNamespace(v Value) namespace {
	n, ok := defined(v).(namespace)
	if !ok {
		failf("only an attribute of a namespace() can be set")
	}
	return n
}

func (p *parser) assignment() statement {
	bind := p.target()
	if p.accept("=") {
		value := p.tuple(p.expression)
		p.close()
		return func(f *frame, _ *output) { bind(f, value.get(f)) }
	}
	var body statement
	value := p.filtered(computed(func(f *frame) Value { return body.capture(f.inner()) }))
	body = p.bodyTo("endset")
	return func(f *frame, _ *output) { bind(f, value.get(f)) }
}

func (p *parser) filterBlock() statement {
	var body statement
	// The first filter has no bar before it, so read its name again after one.
	p.at -= len(p.token.text)
	p.token = token{kind: tokenOperator, text: "|"}
	value := p.filtered(computed(func(f *frame) Value { return body.capture(f.inner()) }))
	body = p.bodyTo("endfilter")
	return func(f *frame, out *output) { out.add(value.eval(f)) }
}

func (p *parser) with() statement {
	var bindings arguments
	for p.token.kind == tokenName {
		name := p.name()
		p.expect("=")
		bindings = append(bindings, argument{name, p.expression()})
		p.accept(",")
	}
	body := p.bodyTo("endwith")
	return func(f *frame, out *output) {
		inner := f.inner()
		for _, b := range bindings {
			inner.define(b.name, b.value.get(f))
		}
		body(inner, out)
	}
}

func (p *parser) macro() statement {
	name := p.name()
	var parameters arguments
	p.expect("(")
	p.separated(")", func() {
		parameter := argument{name: p.name()}
		parameter.value = constant(Undefined{fmt.Sprintf("the argument '%s' was not given", parameter.name)})
		if p.accept("=") {
			parameter.value = p.expression()
		}
		parameters = append(parameters, parameter)
	})
	body := p.bodyTo("endmacro")
	return func(f *frame, _ *output) {
		f.define(name, function(func(c *call) Value {
			defer f.descend()()
			if len(c.args) > len(parameters) {
				failf("the macro %s takes at most %d arguments", name, len(parameters))
			}
			inner := f.inner()
			for i, parameter := range parameters {
				inner.define(parameter.name, c.arg(i, parameter.name, parameter.value.get(inner)))
			}
			return body.capture(inner)
		}))
	}
}

package jinja

func (p *parser) loop() statement {
	var name string // of the loop's variable, if it has only one
	if p.following() == "in" {
		name = p.token.text
	}
	bind := p.target()
	p.expect("in")
	over, keep, otherwise := p.tuple(p.or), constant(true), statement(nothing)
	if p.accept("if") {
		keep = p.expression()
	}
	p.close()
	body, end := p.body("else", "endfor")
	if end == "else" {
		otherwise = p.bodyTo("endfor")
	} else {
		p.close()
	}
	return func(f *frame, out *output) {
		turn := func(item Value) *frame {
			f.charge(4)
			inner := f.inner()
			bind(inner, item)
			return inner
		}
		source := over.get(f)
		all := elements(source)
		items := kept(all, func(item Value) bool { return truthy(keep.get(turn(item))) })
		canChange := name != "" && over.set != nil && is[[]Value](source) && len(items) == len(all)
		var seen Value
		for i, item := range items {
			inner := turn(item)
			inner.define("loop", loopState{items, i, &seen})
			if canChange {
				inner.origins = map[string]func(Value){name: func(v Value) { setItem(f, over, i, v) }}
			}
			body(inner, out)
		}
		if len(items) == 0 {
			otherwise(f, out)
		}
	}
}

// loopState is the variable loop.
type loopState struct {
	items []Value
	index int
	// seen is what loop.changed was last given.
	seen *Value
}

func (l loopState) field(name Value) (Value, bool) {
	switch left := len(l.items) - l.index; name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "revindex":
		return left, true
	case "revindex0":
		return left - 1, true
	case "first":
		return l.index == 0, true
	case "last":
		return left == 1, true
	case "length":
		return len(l.items), true
	case "previtem":
		return l.items[max(l.index-1, 0)], l.index > 0
	case "nextitem":
		return l.items[min(l.index+1, len(l.items)-1)], left > 1
	case "depth":
		return 1, true
	case "changed":
		return function(func(c *call) Value {
			before := *l.seen
			*l.seen = c.all()
			return !equal(before, *l.seen)
		}), true
	case "cycle":
		return function(func(c *call) Value { return c.need(l.index%max(len(c.args), 1), "value") }), true
	}
	return nil, false
}

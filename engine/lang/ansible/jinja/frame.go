package jinja

import "strings"

// frame holds the variables that a template itself sets.
type frame struct {
	*Scope
	outer  *frame
	locals map[string]Value
	// read has, in the outermost frame, the lists and dicts that the template took from its scope.
	read map[string]Value
	// origins has, for a loop's variable, the way to change the item that it stands for.
	origins map[string]func(Value)
	// blocks has the bodies for each {% block %}, those of the template that extends the others first.
	blocks map[string][]statement
}

func (f *frame) inner() *frame { return &frame{Scope: f.Scope, outer: f} }

func (f *frame) lookup(name string) Value {
	top := f
	for at := f; at != nil; top, at = at, at.outer {
		if value, ok := at.locals[name]; ok {
			return value
		}
	}
	value := f.Variable(name)
	if address(value) != nil {
		if top.read == nil {
			top.read = map[string]Value{}
		}
		top.read[name] = value
	}
	return value
}

func (f *frame) define(name string, v Value) {
	if f.locals == nil {
		f.locals = map[string]Value{}
	}
	f.locals[name] = v
	delete(f.origins, name)
}

// replace gives a variable a new value where it was defined, which is how append and update seem to change one.
func (f *frame) replace(name string, v Value) {
	for ; f.outer != nil; f = f.outer {
		if _, ok := f.locals[name]; ok {
			break
		}
	}
	if origin := f.origins[name]; origin != nil {
		f.locals[name] = v
		origin(v)
	} else {
		f.define(name, v)
	}
}

// output joins pieces, and remembers the first in case it is the only one. None is no piece.
type output struct {
	strings.Builder
	first  Value
	pieces int
}

func (o *output) add(v Value) {
	if v == nil {
		return
	}
	o.pieces++
	if o.pieces == 1 {
		o.first = defined(v)
		return
	}
	if o.pieces == 2 {
		o.WriteString(printed(o.first))
	}
	o.WriteString(printed(v))
	checkSize(o.Len())
}

func (o *output) String() string {
	if o.pieces == 1 {
		return printed(o.first)
	}
	return o.Builder.String()
}

// value is the only piece as it is, several joined, or None.
func (o *output) value() Value {
	if o.pieces <= 1 {
		return o.first
	}
	return o.String()
}

// valueOf is the value of a whole template. A text gets back the last line feed, which Jinja drops.
func (o *output) valueOf(source string) Value {
	text, isText := o.value().(string)
	if !isText {
		return o.value()
	}
	trailing := func(s string) int { return len(s) - len(strings.TrimRight(s, "\n")) }
	return text + strings.Repeat("\n", max(trailing(source)-trailing(text), 0))
}

// printed is Text, but gives nothing for None and for omit.
func printed(v Value) string {
	if v == nil || is[Omit](v) {
		return ""
	}
	return Text(v)
}

func (s statement) capture(f *frame) Value {
	var out output
	s(f, &out)
	if out.pieces == 0 {
		return ""
	}
	return out.value()
}

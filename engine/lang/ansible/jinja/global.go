package jinja

import (
	"errors"
	"math"
	"slices"
	"strings"
)

func allGlobals() map[string]Value {
	query := function(func(c *call) Value { return lookUp(c) })
	return map[string]Value{
		"omit":      Omit{},
		"range":     function(numbers),
		"dict":      function(func(c *call) Value { return newDict(c) }),
		"namespace": function(func(c *call) Value { return namespace{newDict(c)} }),
		"undef": function(func(c *call) Value {
			return Undefined{Text(c.arg(0, "hint", "a mandatory variable has not been given a value"))}
		}),
		"now":    function(now),
		"lookup": function(lookUpJoined),
		"query":  query,
		"q":      query,
	}
}

// IsGlobal reports whether a name is that of a function, or omit.
func IsGlobal(name string) bool { return globals[name] != nil }

func numbers(c *call) Value {
	from, to, step := 0, asInt(c.need(0, "stop")), asInt(c.arg(2, "step", 1))
	if len(c.args) > 1 {
		from, to = to, asInt(c.need(1, "stop"))
	}
	if step == 0 {
		failf("the step of a range cannot be 0")
	}
	count := int(min(max(math.Ceil((float64(to)-float64(from))/float64(step)), 0), maxSteps))
	c.charge(4 * count)
	items := make([]Value, count)
	for i := range items {
		items[i] = from + i*step
	}
	return items
}

func newDict(c *call) *Dict {
	given := c.arg(0, "", NewDict())
	d, ok := given.(*Dict)
	if !ok {
		d = NewDict()
		for _, pair := range elements(given) {
			d.Set(item(pair, 0), item(pair, 1))
		}
	}
	return d.With(c.named)
}

// Lookups names the lookups that there are. The others would read the machine that happens to drive the run.
var Lookups = []string{"file", "template", "env", "vars", "dict", "items", "list"}

// SpellEnv says how to have a run carry an environment variable.
const SpellEnv = "write its name out, as in lookup('env', 'HOME')"

func lookUp(c *call) []Value {
	name := strings.TrimPrefix(Text(c.need(0, "name")), "ansible.builtin.")
	if !slices.Contains(Lookups, name) {
		failf("the lookup %q is not supported; pass the value with -e, or register a command's output", name)
	}
	found := []Value{}
	for _, term := range c.on(nil, 1).all() {
		more, err := guard(func() []Value { return lookUpTerm(c, name, term) })
		if isStrict := c.arg(-1, "errors", "strict") == "strict"; err != nil && !isStrict && !errors.Is(err, errTooCostly) {
			return nil
		}
		found = append(found, must(more, err)...)
	}
	return found
}

func lookUpTerm(c *call, name string, term Value) []Value {
	switch name {
	case "file":
		text := must(c.file(Text(term), false))
		if truthy(c.arg(-1, "rstrip", true)) {
			text = strings.TrimRight(text, whitespace)
		}
		if c.flag(-1, "lstrip") {
			text = strings.TrimLeft(text, whitespace)
		}
		return []Value{text}
	case "template":
		source, inner, out := must(c.file(Text(term), true)), c.inner(), &output{}
		for key, value := range asDict(c.arg(-1, "template_vars", NewDict())).All() {
			inner.define(Text(key), value)
		}
		inner.runFile(source, out)
		return []Value{out.valueOf(source)}
	case "env":
		value, carried := c.Env[Text(term)]
		if !carried {
			failf("the run does not carry the environment variable %q; %s", Text(term), SpellEnv)
		} else if value == nil {
			return []Value{c.arg(-1, "default", "")}
		}
		return []Value{*value}
	case "vars":
		value := c.force(c.Variable(Text(term)))
		if is[Undefined](value) {
			value = c.arg(-1, "default", value)
		}
		return []Value{value}
	case "dict":
		return elements(dictToItems(&call{frame: c.frame, input: term}))
	case "items":
		return Listed(term)
	}
	return []Value{term}
}

// lookUpJoined is lookup. It gives nothing for an error that it was told to ignore.
func lookUpJoined(c *call) Value {
	switch found := lookUp(c); {
	case found == nil && !c.flag(-1, "wantlist"):
		return nil
	case c.flag(-1, "wantlist") || len(found) == 0:
		return found
	case len(found) == 1:
		return found[0]
	case len(kept(found, is[string])) == len(found):
		return join(found, ",")
	default:
		return found
	}
}

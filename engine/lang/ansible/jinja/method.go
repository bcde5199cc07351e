package jinja

import (
	"slices"
	"strings"
	"unicode"
)

func methodCall(of expr, name string, args arguments) expr {
	e := computed(func(f *frame) Value { return args.eval(f, of.get(f)).method(of, name) })
	if of.set != nil && name == "setdefault" && len(args) > 0 { // as in d.setdefault(key, []).append(item)
		e.set = member(of, args[0].value).set
	}
	return e
}

func (c *call) method(of expr, name string) Value {
	if is[Undefined](c.input) {
		return c.input
	}
	original := c.input
	if name != "get" && name != "keys" {
		c.input = c.force(c.input)
	}
	c.charge(breadth(c.input))
	key := typeName(c.input) + "." + name
	if change := changes[key]; change != nil {
		changed, result := change(c)
		changed = c.paid(changed)
		c.rebind(original, changed)
		if of.set != nil && address(of.get(c.frame)) != address(changed) {
			of.set(c.frame, changed)
		}
		return result
	}
	if method := methods[key]; method != nil {
		if name == "get" {
			return c.passed(method(c))
		}
		c.input = c.passed(c.input)
		return c.paid(method(c))
	}
	attribute := item(c.input, name)
	if is[Undefined](attribute) {
		failf("%s has no method %q", typeName(c.input), name)
	}
	return c.invoke(attribute)
}

// changes are the methods that change their object in Python. Here they return a copy to put in its place.
var changes = map[string]func(*call) (changed, result Value){
	"list.append": func(c *call) (Value, Value) { return append(c.items(), c.need(0, "object")), nil },
	"list.extend": func(c *call) (Value, Value) { return append(c.items(), elements(c.need(0, "iterable"))...), nil },
	"list.insert": func(c *call) (Value, Value) {
		at := length(slice(c.input, []Value{nil, c.need(0, "index"), nil}))
		return slices.Insert(c.items(), at, c.need(1, "object")), nil
	},
	"list.pop": func(c *call) (Value, Value) {
		at := asInt(c.arg(0, "index", -1))
		taken := defined(item(c.input, at))
		at = (at + len(c.items())) % len(c.items())
		return slices.Delete(slices.Clone(c.items()), at, at+1), taken
	},
	"list.remove": func(c *call) (Value, Value) {
		at := indexIn(c)
		return slices.Delete(slices.Clone(c.items()), at, at+1), nil
	},
	"list.reverse": func(c *call) (Value, Value) { return reversed(c.input), nil },
	"list.sort": func(c *call) (Value, Value) {
		return sortedBy(c.items(), func(v Value) Value { return v }, c.flag(-1, "reverse")), nil
	},
	"dict.update": func(c *call) (Value, Value) { return asDict(c.input).With(newDict(c)), nil },
	"dict.pop": func(c *call) (Value, Value) {
		return asDict(c.input).Without(c.need(0, "key")), entryOr(c, item(c.input, c.need(0, "key")))
	},
	"dict.setdefault": func(c *call) (Value, Value) {
		value := entryOr(c, nil)
		return asDict(c.input).With(NewDict(c.need(0, "key"), value)), value
	},
}

var methods = map[string]function{
	"dict.get":    func(c *call) Value { return entryOr(c, nil) },
	"dict.keys":   func(c *call) Value { return c.items() },
	"dict.values": func(c *call) Value { return mapped(c.items(), asDict(c.input).At) },
	"dict.items":  pairs,
	"dict.copy":   func(c *call) Value { return copied(c.input) },
	"list.copy":   same,
	"list.index":  func(c *call) Value { return indexIn(c) },
	"list.count": func(c *call) Value {
		return len(kept(c.items(), func(v Value) bool { return equal(v, c.need(0, "value")) }))
	},

	"str.upper":        onText(strings.ToUpper),
	"str.lower":        onText(strings.ToLower),
	"str.capitalize":   onText(capitalize),
	"str.title":        onText(func(text string) string { return letters.ReplaceAllStringFunc(text, capitalize) }),
	"str.strip":        strip(strings.Trim),
	"str.lstrip":       strip(strings.TrimLeft),
	"str.rstrip":       strip(strings.TrimRight),
	"str.removeprefix": strip(strings.TrimPrefix),
	"str.removesuffix": strip(strings.TrimSuffix),
	"str.startswith":   hasAffix(strings.HasPrefix),
	"str.endswith":     hasAffix(strings.HasSuffix),
	"str.find":         find(strings.Index),
	"str.rfind":        find(strings.LastIndex),
	"str.index":        indexInText,
	"str.count":        func(c *call) Value { return strings.Count(c.text(), Text(c.need(0, "sub"))) },
	"str.replace":      replace,
	"str.split":        split,
	"str.rsplit":       splitFromEnd,
	"str.splitlines":   splitLines,
	"str.join":         func(c *call) Value { return join(elements(c.need(0, "iterable")), c.text()) },
	"str.format":       braceFormat,
	"str.zfill":        zeroFill,
	"str.ljust":        justify("<"),
	"str.rjust":        justify(">"),
	"str.center":       justify("center"),
	"str.isdigit":      consistsOf(unicode.IsDigit),
	"str.isnumeric":    consistsOf(unicode.IsNumber),
	"str.isalpha":      consistsOf(unicode.IsLetter),
	"str.isalnum":      consistsOf(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
	"str.isspace":      consistsOf(unicode.IsSpace),
	"str.islower":      func(c *call) Value { return isLower(c) },
	"str.isupper":      func(c *call) Value { return isUpper(c) },
	"str.partition":    partition(strings.Index, false),
	"str.rpartition":   partition(strings.LastIndex, true),
}

func same(c *call) Value { return c.input }

func entryOr(c *call, fallback Value) Value {
	if value := item(c.input, defined(c.need(0, "key"))); !is[Undefined](value) {
		return value
	}
	return c.arg(1, "default", fallback)
}

func indexIn(c *call) int {
	at := slices.IndexFunc(c.items(), func(v Value) bool { return equal(v, c.need(0, "value")) })
	if at < 0 {
		failf("%.80s is not in the list", repr(c.need(0, "value")))
	}
	return at
}

func pairs(c *call) Value {
	d := asDict(c.input)
	return mapped(d.Keys(), func(key Value) Value { return []Value{key, d.At(key)} })
}

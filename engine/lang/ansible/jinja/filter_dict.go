package jinja

import (
	"slices"
	"strings"
)

func dictSort(c *call) Value {
	by := 0
	if Text(c.arg(1, "by", "key")) == "value" {
		by = 1
	}
	key := func(pair Value) Value { return folded(item(pair, by), c.flag(0, "case_sensitive")) }
	return sortedBy(elements(pairs(c)), key, c.flag(2, "reverse"))
}

func dictToItems(c *call) Value {
	d := asDict(c.input)
	return mapped(d.Keys(), func(key Value) Value {
		return NewDict(c.arg(0, "key_name", "key"), key, c.arg(1, "value_name", "value"), d.At(key))
	})
}

func itemsToDict(c *call) Value {
	d := NewDict()
	for _, v := range c.items() {
		d.Set(item(v, c.arg(0, "key_name", "key")), defined(item(v, c.arg(1, "value_name", "value"))))
	}
	return d
}

func rekeyOnMember(c *call) Value {
	d := NewDict()
	for _, v := range c.values() {
		key := defined(item(v, c.need(0, "key")))
		if contains(d, key) && Text(c.arg(1, "duplicates", "error")) != "overwrite" {
			failf("the key %.80s is not unique", repr(key))
		}
		d.Set(key, v)
	}
	return d
}

// values are the items of a list, or the values of a dict.
func (c *call) values() []Value {
	if d, ok := c.input.(*Dict); ok {
		return mapped(d.Keys(), d.At)
	}
	return c.items()
}

func combine(c *call) Value {
	merged := NewDict()
	for _, v := range Flatten(append([]Value{c.input}, c.all()...), 1, true) {
		merged = merge(merged, asDict(v), c.flag(-1, "recursive"), Text(c.arg(-1, "list_merge", "replace")))
	}
	return merged
}

func merge(base, over *Dict, recursive bool, lists string) *Dict {
	merged := base.With(over)
	for key, value := range over.All() {
		switch old := base.At(key); {
		case recursive && is[*Dict](old) && is[*Dict](value):
			merged.Set(key, merge(asDict(old), asDict(value), true, lists))
		case is[[]Value](old) && is[[]Value](value):
			merged.Set(key, mergeLists(elements(old), elements(value), lists))
		}
	}
	return merged
}

func mergeLists(old, added []Value, how string) []Value {
	how, dropShared := strings.CutSuffix(how, "_rp")
	if dropShared {
		isAdded := memberOf(added)
		old = kept(old, func(v Value) bool { return !isAdded(v) })
	}
	switch how {
	case "keep":
		return old
	case "append":
		return slices.Concat(old, added)
	case "prepend":
		return slices.Concat(added, old)
	case "replace":
	default:
		failf("list_merge must be replace, keep, append, prepend, append_rp or prepend_rp")
	}
	return added
}

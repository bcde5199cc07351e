package jinja

import (
	"iter"
	"maps"
	"slices"
)

// Dict is a map that keeps its order. A nil Dict is empty.
type Dict struct {
	keys   []Value
	values map[Value]Value
}

// NewDict makes a Dict from keys and values in turn.
func NewDict(pairs ...Value) *Dict {
	d := &Dict{values: make(map[Value]Value, len(pairs)/2)}
	for pair := range slices.Chunk(pairs, 2) {
		d.Set(pair[0], pair[1])
	}
	return d
}

// Set adds or replaces an entry. The key must be a scalar.
func (d *Dict) Set(key, value Value) {
	if !isScalar(key) {
		failf("%s cannot be the key of a dict", typeName(defined(key)))
	}
	if _, ok := d.values[key]; !ok {
		d.keys = append(d.keys, key)
	}
	d.values[key] = value
}

// Get returns an entry.
func (d *Dict) Get(key Value) (Value, bool) {
	if d == nil || !isScalar(key) {
		return nil, false
	}
	value, ok := d.values[key]
	return value, ok
}

// At returns an entry, or nil.
func (d *Dict) At(key Value) Value {
	value, _ := d.Get(key)
	return value
}

// Keys must not be changed.
func (d *Dict) Keys() []Value {
	if d == nil {
		return nil
	}
	return slices.Clip(d.keys)
}

// Len counts the entries.
func (d *Dict) Len() int { return len(d.Keys()) }

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, key := range d.Keys() {
			if !yield(key, d.values[key]) {
				return
			}
		}
	}
}

// With returns a copy that has the other's entries too.
func (d *Dict) With(other *Dict) *Dict {
	merged := NewDict()
	if d != nil {
		merged.keys, merged.values = d.Keys(), maps.Clone(d.values)
	}
	for key, value := range other.All() {
		merged.Set(key, value)
	}
	return merged
}

// Without returns a copy that lacks the keys.
func (d *Dict) Without(keys ...Value) *Dict {
	rest := NewDict()
	for key, value := range d.All() {
		if !slices.ContainsFunc(keys, func(k Value) bool { return equal(k, key) }) {
			rest.Set(key, value)
		}
	}
	return rest
}

package document

import (
	"reflect"
	"strings"
	"sync"
)

// Text is a string and its place. At is nil if it was not given.
type Text struct {
	Value string
	At    *Node
}

// Given reports whether the file has the value, even an empty one.
func (t Text) Given() bool { return t.At != nil }

// Scalar is a Text that may also be written as a number or a boolean. A number
// passes through a float, and is spelled without an exponent.
type Scalar struct{ Text }

// Value is a Scalar that is used as text, so that a number may keep its spelling: see AsTyped.
type Value struct{ Text }

// Place receives the map that the struct which embeds it is decoded from.
type Place struct{ At *Node }

// Ignored is a field that has no effect. It is noted, but not looked into.
type Ignored struct{ At *Node }

// Refused is a field that is not supported. Its tag `instead` says what to do.
type Refused struct{}

// OneOrMany is a list that may be written as its only element.
type OneOrMany[T any] []T

func (OneOrMany[T]) oneOrMany() {}

// Deferred is a T that is decoded when it is needed, if ever.
type Deferred[T any] struct {
	At      *Node
	lenient bool
}

// Decode decodes the value, which is empty if it was not given.
func (d Deferred[T]) Decode(report *Report) T {
	var value T
	if d.At != nil {
		decoder{report: report, lenient: d.lenient}.decode(d.At, reflect.ValueOf(&value).Elem())
	}
	return value
}

func (d *Deferred[T]) hold(node *Node, lenient bool) { d.At, d.lenient = node, lenient }
func (*Deferred[T]) target() reflect.Type            { return reflect.TypeFor[T]() }

type deferred interface {
	hold(node *Node, lenient bool)
	target() reflect.Type
}

// Shorthand is implemented by a struct that may be written as the value of one of its fields.
type Shorthand interface {
	// ShortFor names that field.
	ShortFor() string
}

var (
	placeType     = reflect.TypeFor[Place]()
	ignoredType   = reflect.TypeFor[Ignored]()
	refusedType   = reflect.TypeFor[Refused]()
	oneOrManyType = reflect.TypeFor[interface{ oneOrMany() }]()
)

// layout says which key goes to which field of a struct.
type layout struct {
	place  []int
	fields map[string]reflect.StructField
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	found := &layout{fields: map[string]reflect.StructField{}}
	found.collect(t, nil)
	layouts.Store(t, found)
	return found
}

func (l *layout) collect(t reflect.Type, path []int) {
	for field := range t.Fields() {
		field.Index = append(path[:len(path):len(path)], field.Index...)
		switch {
		case field.Type == placeType:
			l.place = field.Index
		case field.Anonymous:
			l.collect(field.Type, field.Index)
		default:
			for key := range strings.FieldsSeq(field.Tag.Get("key")) {
				l.fields[key] = field
			}
		}
	}
}

// Takes reports whether a struct has a field for the key, in any case.
func Takes[T any](key string) bool {
	for name := range layoutOf(reflect.TypeFor[T]()).fields {
		if strings.EqualFold(name, key) {
			return true
		}
	}
	return false
}

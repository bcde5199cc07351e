package document

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Decode reads a node as a T, and reports all that does not fit. What is null
// or does not fit is left at its zero value.
//
// T is made of structs, pointers, slices, maps by string, bool, int, float64,
// *Node (anything) and this package's field types. A struct's fields have tags:
//
//	key:"a b"       the keys that the field takes; a field named _ drops them
//	oneOf:"A B"     the values that a Text may have, besides ""
//	instead:"..."   the advice for a Refused field
//	lenient:"below" unknown keys are only warnings below the field's own maps
func Decode[T any](node *Node, report *Report) T {
	return Deferred[T]{At: node}.Decode(report)
}

type decoder struct {
	report *Report
	// key is the one whose value is being decoded.
	key                   string
	lenient, lenientBelow bool
}

func (d decoder) decode(node *Node, into reflect.Value) {
	if node.Kind == Null {
		return
	}
	switch target := into.Addr().Interface().(type) {
	case **Node:
		*target = node
	case *Ignored:
		target.At = node
	case deferred:
		target.hold(node, d.lenient)
	case *Text:
		*target = d.text(node)
	case *Scalar:
		target.Text = d.scalar(node)
	case *bool:
		*target = d.expect(node, Bool) && node.Text == "true"
	case *int:
		*target = d.integer(node)
	case *float64:
		if d.expect(node, Number) {
			*target, _ = strconv.ParseFloat(node.Text, 64)
		}
	default:
		d.composite(node, into)
	}
}

func (d decoder) expect(node *Node, kind Kind) bool {
	if node.Kind != kind {
		d.mismatch(node, kind.String(), "")
	}
	return node.Kind == kind
}

func (d decoder) mismatch(node *Node, want, advice string) {
	subject, got := "the value", node.Kind.String()
	if d.key != "" {
		subject = d.key
	}
	switch node.Kind {
	case String:
		got = "the text " + strconv.Quote(printable(node.Text, 40))
	case Number:
		got = "the number " + node.written
	case Bool:
		got = "the boolean " + node.written
	}
	d.report.Errorf(node, "%s must be %s, not %s%s", subject, want, got, advice)
}

func (d decoder) text(node *Node) Text {
	switch node.Kind {
	case String:
		return Text{node.Text, node}
	case Number, Bool:
		d.mismatch(node, "text", "; put it in quotes")
		return Text{node.written, node}
	default:
		d.mismatch(node, "text", "")
		return Text{}
	}
}

func (d decoder) scalar(node *Node) Text {
	text := node.Text
	switch node.Kind {
	case List, Map:
		d.mismatch(node, "text or a number", "")
		return Text{}
	case Number:
		f, _ := strconv.ParseFloat(text, 64)
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	node.warnIfChanged(text, d.report)
	return Text{text, node}
}

func (d decoder) integer(node *Node) int {
	i, err := strconv.Atoi(node.Text)
	if node.Kind != Number || err != nil {
		d.mismatch(node, "a whole number", "")
	}
	return i
}

func (d decoder) composite(node *Node, into reflect.Value) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem())
	case reflect.Slice:
		d.list(node, into)
	case reflect.Map:
		d.dictionary(node, into)
	case reflect.Struct:
		d.object(node, into)
	default:
		panic("document: cannot decode into " + into.Type().String())
	}
}

func (d decoder) list(node *Node, into reflect.Value) {
	items := node.Items
	switch {
	case node.Kind == List:
	case into.Type().Implements(oneOrManyType):
		items = []*Node{node}
	default:
		d.mismatch(node, "a list", `; start each entry with "- "`)
		return
	}
	if d.key != "" {
		d.key = "an entry of " + strings.TrimPrefix(d.key, "an entry of ")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if element := into.Index(i); item.Kind == Null && element.Kind() == reflect.Struct {
			placeEmpty(item, element)
		} else {
			d.decode(item, element)
		}
	}
}

// placeEmpty gives an empty entry of a list its place, so that what it lacks can be reported there.
func placeEmpty(node *Node, into reflect.Value) {
	if place := layoutOf(into.Type()).place; place != nil {
		into.FieldByIndex(place).Set(reflect.ValueOf(Place{node}))
	}
	switch target := into.Addr().Interface().(type) {
	case deferred:
		target.hold(node, false)
	case *Text:
		target.At = node
	case *Scalar:
		target.At = node
	}
}

func (d decoder) dictionary(node *Node, into reflect.Value) {
	if !d.expect(node, Map) {
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(node.Fields)))
	for _, field := range node.Fields {
		d.key = field.Key.Text
		field.Key.warnIfChanged(d.key, d.report)
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(field.Value, value)
		into.SetMapIndex(reflect.ValueOf(d.key), value)
	}
}

func (d decoder) object(node *Node, into reflect.Value) {
	layout := layoutOf(into.Type())
	if layout.place != nil {
		into.FieldByIndex(layout.place).Set(reflect.ValueOf(Place{node}))
	}
	if short, ok := into.Addr().Interface().(Shorthand); ok && node.Kind != Map {
		d.decode(node, into.FieldByIndex(layout.fields[short.ShortFor()].Index))
		return
	}
	if !d.expect(node, Map) {
		return
	}
	for _, entry := range node.Fields {
		field, known := layout.fields[entry.Key.Text]
		if !known {
			field, known = d.unknown(entry.Key, layout)
		}
		if known && entry.Value.Kind != Null {
			d.field(entry, field, into)
		}
	}
}

// unknown reports a key that no field takes. A lenient decoder still finds a field that differs only in case.
func (d decoder) unknown(key *Node, layout *layout) (reflect.StructField, bool) {
	where := ""
	if d.key != "" {
		where = " in " + d.key
	}
	suggestion := d.report.Suggest(key.Text, maps.Keys(layout.fields))
	if !d.lenient && !key.source.lenient {
		advice := cmp.Or(suggestion, d.report.UnknownFieldAdvice)
		d.report.Errorf(key, "unknown field %q%s%s", key.Text, where, advice)
		return reflect.StructField{}, false
	}
	for name, field := range layout.fields {
		if strings.EqualFold(name, key.Text) {
			return field, true
		}
	}
	d.report.Warnf(key, "unknown field %q%s has no effect%s", key.Text, where, suggestion)
	return reflect.StructField{}, false
}

func (d decoder) field(entry Field, field reflect.StructField, of reflect.Value) {
	switch field.Type {
	case ignoredType:
		d.report.Ignore(entry.Key)
	case refusedType:
		if entry.Value.Kind != String || entry.Value.Text != "" {
			d.report.Refuse(entry.Key, entry.Key.Text, field.Tag.Get("instead"))
		}
	}
	if !field.IsExported() {
		return
	}
	d.key, d.lenient = entry.Key.Text, d.lenient || d.lenientBelow
	d.lenientBelow = field.Tag.Get("lenient") != ""
	d.decode(entry.Value, of.FieldByIndex(field.Index))

	allowed, value := strings.Fields(field.Tag.Get("oneOf")), entry.Value.Text
	if len(allowed) > 0 && value != "" && !slices.Contains(allowed, value) {
		d.report.Errorf(entry.Value, "%s must be one of %s, not %q%s",
			d.key, strings.Join(allowed, ", "), value, d.report.Suggest(value, slices.Values(allowed)))
	}
}

package document

import (
	"reflect"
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
//	removed:"true"  a Refused field is only a warning where an unknown one would be
//	lenient:"below" unknown keys are only warnings below the field's own maps
func Decode[T any](node *Node, report *Report) T {
	return Deferred[T]{At: node}.Decode(report)
}

// DecodeLeniently is Decode for what is not checked for unknown keys, which are only warnings.
func DecodeLeniently[T any](node *Node, report *Report) T {
	return Deferred[T]{At: node, lenient: true}.Decode(report)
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
	case *Value:
		target.Text = d.value(node)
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
	default:
		if !node.unsettled {
			d.settled(node, into)
		}
	}
}

// settled decodes into what cannot hold a tag.
func (d decoder) settled(node *Node, into reflect.Value) {
	switch target := into.Addr().Interface().(type) {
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
		if !node.keepsSpelling() {
			d.mismatch(node, "text", "; put it in quotes")
		}
		return Text{node.written, node}
	default:
		d.mismatch(node, "text", "")
		return Text{}
	}
}

func (d decoder) value(node *Node) Text {
	if node.keepsSpelling() {
		return Text{node.written, node}
	}
	return d.scalar(node)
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
	case *Value:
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

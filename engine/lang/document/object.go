package document

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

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
		if field.Tag.Get("removed") != "" && entry.Key.source.lenient {
			d.report.Warnf(entry.Key, "%s has no effect; %s", entry.Key.Text, field.Tag.Get("instead"))
		} else if entry.Value.asksForSomething() {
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
	if len(allowed) > 0 && value != "" && !entry.Value.unsettled && !slices.Contains(allowed, value) {
		d.report.Errorf(entry.Value, "%s must be one of %s, not %q%s",
			d.key, strings.Join(allowed, ", "), value, d.report.Suggest(value, slices.Values(allowed)))
	}
}

// asksForSomething is false for empty text, false and an empty list, and while a tag may give one of those.
func (n *Node) asksForSomething() bool {
	switch n.Kind {
	case String:
		return n.Text != "" && !n.unsettled
	case Bool:
		return n.Text == "true"
	case List:
		return len(n.Items) > 0
	default:
		return true
	}
}

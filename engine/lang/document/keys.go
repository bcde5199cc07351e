package document

import "slices"

// keySet gives the place of each key among a map's fields.
type keySet map[keyIdentity]int

// keyIdentity has a kind only under Python's rules, where 1 and "1" are two keys.
type keyIdentity struct {
	kind Kind
	text string
}

func identify(key *Node) keyIdentity {
	if key.source.rules == Python {
		return keyIdentity{key.Kind, key.Text}
	}
	return keyIdentity{text: key.Text}
}

// insert appends a field to a map, unless that has its key. It returns the field with that key.
func (seen keySet) insert(node *Node, field Field) (_ *Field, isNew bool) {
	key := identify(field.Key)
	if i, repeated := seen[key]; repeated {
		return &node.Fields[i], false
	}
	seen[key], node.Fields = len(node.Fields), append(node.Fields, field)
	return &node.Fields[len(node.Fields)-1], true
}

// add adds a field that a map spells out.
func (seen keySet) add(node *Node, field Field, report *Report) {
	switch first, isNew := seen.insert(node, field); {
	case isNew:
	case node.source.rules == Python, node.source.lenient:
		report.Warnf(field.Key, "duplicate key %q; this value replaces the one on line %d", field.Key.Text, first.Key.line)
		first.Value = field.Value
	default:
		report.Errorf(field.Key, "duplicate key %q; it is already set on line %d", field.Key.Text, first.Key.line)
	}
}

// merge adds the fields of the maps that each << of a map brings in. Its own keys win, then the earlier map's.
func (seen keySet) merge(node *Node, merges [][]*Node) {
	for _, from := range slices.Concat(merges...) {
		for _, field := range from.Fields {
			seen.insert(node, field)
		}
	}
}

// mergeAsPython writes the weakest map first and the others over it. Of two << the later wins.
func mergeAsPython(node *Node, merges [][]*Node) {
	var fields []Field
	for _, maps := range merges {
		for _, from := range slices.Backward(maps) {
			fields = append(fields, from.Fields...)
		}
	}
	fields, node.Fields = append(fields, node.Fields...), nil
	seen := keySet{}
	for _, field := range fields {
		first, _ := seen.insert(node, field)
		first.Value = field.Value
	}
}

package document

import "slices"

// Merge lays over on base, and changes neither. Maps merge key by key. A list
// replaces the one below it, unless identities has the list's key: then entries
// that agree in the field named there are merged, and the others are all kept.
// Null replaces nothing, and neither does empty text outside such entries.
func Merge(base, over *Node, identities map[string]string) *Node {
	return merger{identities: identities}.merge(base, over, "")
}

type merger struct {
	identities map[string]string
	inEntry    bool
}

// merge merges the values of a key.
func (m merger) merge(base, over *Node, key string) *Node {
	switch {
	case base == nil:
		return over
	case over == nil, over.Kind == Null, over.Kind == String && over.Text == "" && !m.inEntry:
		return base
	case base.Kind == Map && over.Kind == Map:
		return m.mergeMaps(base, over)
	case base.Kind == List && over.Kind == List && m.identities[key] != "":
		return m.mergeLists(base, over, m.identities[key])
	default:
		return over
	}
}

func (m merger) mergeMaps(base, over *Node) *Node {
	merged := *over
	merged.Fields = slices.Clone(over.Fields)
	index := make(map[string]int, len(over.Fields))
	for i, field := range over.Fields {
		index[field.Key.Text] = i
	}
	for _, field := range base.Fields {
		if i, shared := index[field.Key.Text]; shared {
			merged.Fields[i].Value = m.merge(field.Value, over.Fields[i].Value, field.Key.Text)
		} else {
			merged.Fields = append(merged.Fields, field)
		}
	}
	return &merged
}

func (m merger) mergeLists(base, over *Node, identity string) *Node {
	m.inEntry = true
	return interleave(base, over, identity, func(below, entry *Node) *Node { return m.merge(below, entry, "") })
}

// interleave merges two lists, and keeps the order of over. An entry that only base has goes before
// the shared entries that followed it in base, and otherwise last.
func interleave(base, over *Node, identity string, merge func(below, entry *Node) *Node) *Node {
	inBase, inOver := map[string]int{}, map[string]bool{}
	for i, item := range base.Items {
		inBase[item.TextOf(identity)] = i
	}
	for _, item := range over.Items {
		inOver[item.TextOf(identity)] = true
	}
	merged, next := *over, 0
	merged.Items = nil
	takeBaseUpTo := func(end int) {
		for ; next < end; next++ {
			if item := base.Items[next]; !inOver[item.TextOf(identity)] {
				merged.Items = append(merged.Items, item)
			}
		}
	}
	for _, item := range over.Items {
		var below *Node
		if i, shared := inBase[item.TextOf(identity)]; shared {
			takeBaseUpTo(i)
			below = base.Items[i]
		}
		merged.Items = append(merged.Items, merge(below, item))
	}
	takeBaseUpTo(len(base.Items))
	return &merged
}

package document

import (
	"slices"
	"strings"
)

// The directives of a strategic merge patch.
const (
	directive    = "$patch"
	retainKeys   = "$retainKeys"
	elementOrder = "$setElementOrder/"
	deleteValues = "$deleteFromPrimitiveList/"
)

// Patch applies a strategic merge patch as Kubernetes does, and changes neither node. Null removes a key.
// A list replaces the one below it, unless identities has the list's key: then entries that agree in
// the field named there are merged. What is unsettled leaves a map or a list below it as it is.
func Patch(base, patch *Node, identities map[string]string, report *Report) *Node {
	return patcher{identities, report}.patch(base, patch, "")
}

// isDirective reports whether a key of a patch says how to merge, and names no field.
func isDirective(key string) bool {
	return key == directive || key == retainKeys ||
		strings.HasPrefix(key, elementOrder) || strings.HasPrefix(key, deleteValues)
}

type patcher struct {
	identities map[string]string
	report     *Report
}

// patch returns the new value of a key, or nil for none. base may be nil.
func (p patcher) patch(base, over *Node, key string) *Node {
	switch {
	case over.unsettled && base != nil && (base.Kind == Map || base.Kind == List):
		return base
	case over.Kind == Null:
		return nil
	case over.Kind == Map:
		return p.patchMap(base, over)
	case over.Kind == List && p.identities[key] != "":
		return p.patchList(base, over, key)
	default:
		return over
	}
}

func (p patcher) patchMap(base, over *Node) *Node {
	merged := over.NewMap()
	switch how := p.directiveOf(over); {
	case how == "delete":
		return merged
	case how == "replace", base == nil:
		base = merged.NewMap()
	}
	below := make(map[string]*Node, len(base.Fields))
	for _, field := range base.Fields {
		below[field.Key.Text] = field.Value
	}
	directives := over.NewMap()
	for _, field := range over.Fields {
		key := field.Key.Text
		if isDirective(key) {
			directives.Fields = append(directives.Fields, field)
			continue
		}
		if value := p.patch(below[key], field.Value, key); value != nil {
			merged.Fields = append(merged.Fields, Field{field.Key, value})
		}
		delete(below, key)
	}
	retained := over.Get(retainKeys)
	for _, field := range base.Fields {
		if below[field.Key.Text] != nil && (retained == nil || retained.lists(field.Key.Text)) {
			merged.Fields = append(merged.Fields, field)
		}
	}
	for i, field := range merged.Fields {
		merged.Fields[i].Value = p.arrange(field.Value, field.Key.Text, directives)
	}
	return merged
}

func (p patcher) directiveOf(over *Node) string {
	how := over.Get(directive)
	if how != nil && how.Text != "delete" && how.Text != "replace" && !how.unsettled {
		p.report.Errorf(how, "$patch must be delete or replace, not %q", how.Text)
	}
	return over.TextOf(directive)
}

func (n *Node) lists(text string) bool {
	return slices.ContainsFunc(n.Entries(), func(item *Node) bool { return item.Text == text })
}

func (p patcher) patchList(base, over *Node, key string) *Node {
	identity := p.identities[key]
	kept, entries := over.NewList(slices.Clone(base.Entries())...), over.NewList()
	deleted := map[string]bool{}
	for _, entry := range over.Items {
		switch how := p.directiveOf(entry); {
		case how == "replace":
			kept.Items = nil
		case entry.unsettled:
		case entry.Get(identity) == nil:
			p.report.Errorf(entry, "an entry of %s needs %s, by which it is merged", key, identity)
		case how == "delete":
			deleted[entry.TextOf(identity)] = true
		default:
			entries.Items = append(entries.Items, entry)
		}
	}
	kept.Items = slices.DeleteFunc(kept.Items, func(old *Node) bool { return deleted[old.TextOf(identity)] })
	// Entries with one identity build on each other, and the result stands where the first of them did.
	latest := map[string]*Node{}
	merged := interleave(kept, entries, identity, func(below, entry *Node) *Node {
		name := entry.TextOf(identity)
		if earlier := latest[name]; earlier != nil {
			*earlier = *p.patchMap(earlier, entry)
			return nil
		}
		latest[name] = p.patchMap(below, entry)
		return latest[name]
	})
	merged.Items = slices.DeleteFunc(merged.Items, func(entry *Node) bool { return entry == nil })
	return merged
}

// arrange applies the directives that stand beside a list's key.
func (p patcher) arrange(list *Node, key string, directives *Node) *Node {
	if list.Kind != List {
		return list
	}
	if unwanted := directives.Get(deleteValues + key); unwanted != nil {
		kept := slices.DeleteFunc(slices.Clone(list.Items), func(item *Node) bool { return unwanted.lists(item.Text) })
		list = list.NewList(kept...)
	}
	order, identity := directives.Get(elementOrder+key), p.identities[key]
	if order == nil || identity == "" {
		return list
	}
	ordered := interleave(list, order, identity, func(below, _ *Node) *Node { return below })
	ordered.Items = slices.DeleteFunc(ordered.Items, func(entry *Node) bool { return entry == nil })
	return ordered
}

package document

import (
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// NewText returns a string that has the node's place.
func (n *Node) NewText(text string) *Node {
	made := n.source.at(n.line, n.column)
	made.Kind, made.Text = String, text
	return made
}

// NewList returns a list that has the node's place.
func (n *Node) NewList(items ...*Node) *Node {
	made := n.source.at(n.line, n.column)
	made.Kind, made.Items = List, items
	return made
}

// NewMap returns an empty map that has the node's place.
func (n *Node) NewMap() *Node {
	made := n.source.at(n.line, n.column)
	made.Kind = Map
	return made
}

// With returns a copy of a map in which the key has the value. A nil value changes nothing.
func (n *Node) With(key string, value *Node) *Node {
	if value == nil {
		return n
	}
	with := n.Without(n.Key(key).Text)
	with.Kind, with.Fields = Map, append(with.Fields, Field{n.Key(key).NewText(key), value})
	return with
}

// Adopt returns a copy of a map that has another's value for the key, if there is one.
func (n *Node) Adopt(key string, from *Node) *Node {
	if from.Get(key) == nil {
		return n
	}
	with := n.Without(key)
	with.Fields = append(with.Fields, from.field(key))
	return with
}

// Entries returns the items of a list, which may be absent.
func (n *Node) Entries() []*Node {
	if n == nil {
		return nil
	}
	return slices.Clip(n.Items)
}

// rewritten returns a deep copy, each of whose nodes and keys has been passed to change.
func (n *Node) rewritten(change func(*Node)) *Node {
	copied := *n
	copied.Items, copied.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range n.Items {
		copied.Items[i] = item.rewritten(change)
	}
	for i, field := range n.Fields {
		copied.Fields[i] = Field{field.Key.rewritten(change), field.Value.rewritten(change)}
	}
	change(&copied)
	return &copied
}

// MapTexts returns a copy in which each string and key has the text that replace gives for it.
func (n *Node) MapTexts(replace func(Text) string) *Node {
	return n.rewritten(func(n *Node) {
		if n.Kind == String {
			n.Text = replace(Text{Value: n.Text, At: n})
		}
	})
}

// AsTyped returns a copy whose numbers may be used as text, and then keep their spelling.
func (n *Node) AsTyped() *Node {
	return n.rewritten(func(n *Node) { n.asTyped = true })
}

// Unsettled reports whether the node is a string of ReadEmbedded's that holds a tag.
func (n *Node) Unsettled() bool { return n != nil && n.unsettled }

// ReadEmbedded reads YAML or JSON that stands for the string at a place, into which its nodes then point.
// Its tags have been replaced by plain words, which restore turns back. Such a string fits wherever it stands.
// The root is nil if the text is empty or has errors.
func ReadEmbedded(text string, at *Node, restore *strings.Replacer) (root *Node, problems []model.Problem) {
	var report Report
	root = ReadOne(model.File{Data: []byte(text), Lenient: true}, &report)
	if report.Failed() {
		return nil, slices.DeleteFunc(report.Problems(), func(p model.Problem) bool { return p.Warning })
	}
	if root == nil {
		return nil, nil
	}
	lines := strings.Split(at.Text, "\n")
	return root.rewritten(func(n *Node) {
		line, column := n.line, n.column
		n.source, n.line, n.column = at.source, at.line, at.column
		// A block scalar's text starts on the line after its indicator.
		if line >= 1 && line <= len(lines) && lines[line-1] != "" {
			if indent, found := strings.CutSuffix(at.source.line(at.line+line), lines[line-1]); found {
				n.line, n.column = at.line+line, len(indent)+column
			}
		}
		if restored := restore.Replace(n.Text); restored != n.Text {
			n.Text, n.unsettled = restored, true
		}
		n.asTyped = at.asTyped
	}), nil
}

// Size is roughly the bytes that the node takes when it is written out.
func (n *Node) Size() int {
	size := len(n.Text) + len(`"", `)
	for _, item := range n.Items {
		size += item.Size()
	}
	for _, field := range n.Fields {
		size += field.Key.Size() + field.Value.Size()
	}
	return size
}

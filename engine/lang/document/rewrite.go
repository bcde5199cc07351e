package document

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Draft is a map of a YAML file that is being rewritten.
type Draft struct{ node *yaml.Node }

// Rewrite returns a file as YAML after edit has seen each of its documents. Comments and the
// spelling of values stay. Aliases are written out, so that an edit changes only one place:
// give it only a file that Read has accepted, which bounds them.
func Rewrite(data []byte, edit func(Draft)) ([]byte, error) {
	var text bytes.Buffer
	decoder, encoder := yaml.NewDecoder(bytes.NewReader(data)), yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			err := encoder.Close()
			return text.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		expanded := withoutAliases(&parsed)
		if len(expanded.Content) == 1 && expanded.Content[0].Kind == yaml.MappingNode {
			edit(Draft{expanded.Content[0]})
		}
		if err := encoder.Encode(expanded); err != nil {
			return nil, err
		}
	}
}

func withoutAliases(from *yaml.Node) *yaml.Node {
	if from.Kind == yaml.AliasNode {
		return withoutAliases(from.Alias)
	}
	to := *from
	to.Anchor, to.Content = "", nil
	for _, child := range from.Content {
		to.Content = append(to.Content, withoutAliases(child))
	}
	if to.Kind == yaml.MappingNode {
		Draft{&to}.flattenMerges()
	}
	return &to
}

func (d Draft) flattenMerges() {
	var own, merged []*yaml.Node
	for pair := range slices.Chunk(d.node.Content, 2) {
		switch {
		case pair[0].ShortTag() != "!!merge":
			own = append(own, pair...)
		case pair[1].Kind == yaml.SequenceNode:
			merged = append(merged, pair[1].Content...)
		default:
			merged = append(merged, pair[1])
		}
	}
	d.node.Content = own
	for _, other := range merged {
		for pair := range slices.Chunk(other.Content, 2) {
			if d.value(pair[0].Value) == nil {
				d.node.Content = append(d.node.Content, pair...)
			}
		}
	}
}

// value returns the last value that a key has, or nil.
func (d Draft) value(key string) (found *yaml.Node) {
	for pair := range slices.Chunk(d.node.Content, 2) {
		if pair[0].Value == key {
			found = pair[1]
		}
	}
	return found
}

// child returns the value of a key, which it makes anew unless it has this kind.
func (d Draft) child(key string, kind yaml.Kind) *yaml.Node {
	if found := d.value(key); found != nil && found.Kind == kind {
		return found
	}
	d.Remove(key)
	made := &yaml.Node{Kind: kind}
	d.node.Content = append(d.node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, made)
	return made
}

// TextOf returns the text of a key, or "" if it holds no scalar.
func (d Draft) TextOf(key string) string {
	if found := d.value(key); found != nil {
		return found.Value
	}
	return ""
}

// Map returns the map under a key, which it adds if need be.
func (d Draft) Map(key string) Draft { return Draft{d.child(key, yaml.MappingNode)} }

// Named returns the map with this name in the list under a key. It adds either if need be.
func (d Draft) Named(key, name string) Draft {
	list := d.child(key, yaml.SequenceNode)
	for _, item := range list.Content {
		if item.Kind == yaml.MappingNode && (Draft{item}).TextOf("name") == name {
			return Draft{item}
		}
	}
	item := Draft{&yaml.Node{Kind: yaml.MappingNode}}
	item.Set("name", name)
	list.Content = append(list.Content, item.node)
	return item
}

// Set gives a key a string.
func (d Draft) Set(key, text string) {
	value := d.child(key, yaml.ScalarNode)
	value.Tag, value.Value, value.Style = "!!str", text, yaml.DoubleQuotedStyle
}

// Remove takes a key away.
func (d Draft) Remove(key string) {
	var kept []*yaml.Node
	for pair := range slices.Chunk(d.node.Content, 2) {
		if pair[0].Value != key {
			kept = append(kept, pair...)
		}
	}
	d.node.Content = kept
}

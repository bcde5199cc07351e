package kube

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Object is a document of a manifest, or a part of one. It is the YAML library's tree, which
// can be changed and written again. Every scalar keeps its spelling, for kubectl to interpret.
type Object struct{ node *yaml.Node }

// Parse returns the documents of a manifest that are not empty, with the items of a List in its place.
func Parse(text string) (objects []Object, err error) {
	// As for Kubernetes, a block of text at the end of a file ends with a newline, even if the file does not.
	text = strings.TrimSuffix(text, "\n") + "\n"
	// This bounds what aliases add. Like kubectl, Python's rules let a key be repeated.
	for _, read := range document.Python.Read(model.File{Name: "manifest", Data: []byte(text)}) {
		for _, problem := range read.Problems {
			if read.Root == nil && !problem.Warning {
				return nil, fmt.Errorf("line %d: %s", problem.Line, problem.Message)
			}
		}
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if root := parsed.Content[0]; root.ShortTag() != "!!null" {
			objects = Object{expand(root)}.appendTo(objects)
		}
	}
}

func (o Object) appendTo(objects []Object) []Object {
	items := o.At("items")
	if items.node.Kind != yaml.SequenceNode || !strings.HasSuffix(o.Text("kind"), "List") {
		return append(objects, o)
	}
	for _, item := range items.Items() {
		objects = item.appendTo(objects)
	}
	return objects
}

// Write makes a manifest of objects.
func Write(objects ...Object) (string, error) {
	var manifest strings.Builder
	for _, o := range objects {
		text, err := yaml.Dump(o.node, yaml.WithLineWidth(-1))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&manifest, "---\n%s", text)
	}
	return manifest.String(), nil
}

// Named returns an object that has only what identifies it.
func Named(r model.Resource) Object {
	o := Object{&yaml.Node{}}
	o.Set(r.APIVersion, "apiVersion")
	o.Set(r.Kind, "kind")
	o.Set(r.Name, "metadata", "name")
	return o
}

// Resource identifies the object.
func (o Object) Resource() model.Resource {
	return model.Resource{APIVersion: o.Text("apiVersion"), Kind: o.Text("kind"), Name: o.Text("metadata", "name")}
}

// IsWorkflow is the function of that name, for an object.
func (o Object) IsWorkflow() bool { return IsWorkflow(o.Text("apiVersion"), o.Text("kind")) }

// TypeOf names a resource's type as kubectl does, whatever its version, such as deployment.apps.
func TypeOf(r model.Resource) string {
	if group, _, grouped := strings.Cut(r.APIVersion, "/"); grouped {
		return strings.ToLower(r.Kind) + "." + group
	}
	return strings.ToLower(r.Kind)
}

// NameOf names a resource as kubectl does, such as deployment.apps/web.
func NameOf(r model.Resource) string { return TypeOf(r) + "/" + r.Name }

// At follows keys down through maps. For what is absent it returns an empty part, which is in no object.
func (o Object) At(keys ...string) Object {
	node := o.node
	for _, key := range keys {
		found := &yaml.Node{}
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if node.Content[i].Value == key { // Of two, the last counts.
				found = node.Content[i+1]
			}
		}
		node = found
	}
	return Object{node}
}

// Has reports whether anything is below keys.
func (o Object) Has(keys ...string) bool { return o.At(keys...).node.Kind != 0 }

// Text is empty for what is absent or null.
func (o Object) Text(keys ...string) string {
	if value := o.At(keys...).node; value.Kind == yaml.ScalarNode && value.ShortTag() != "!!null" {
		return value.Value
	}
	return ""
}

// Items are those of a list.
func (o Object) Items() (items []Object) {
	for i := 0; o.node.Kind == yaml.SequenceNode && i < len(o.node.Content); i++ {
		items = append(items, Object{o.node.Content[i]})
	}
	return items
}

// Set puts text below keys. It is quoted, so that kubectl takes no name for a number or a boolean.
func (o Object) Set(text string, keys ...string) {
	*o.place(keys) = yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}

// Append adds an item to the list below keys.
func (o Object) Append(item Object, keys ...string) {
	list := o.place(keys)
	if list.Kind != yaml.SequenceNode {
		*list = yaml.Node{Kind: yaml.SequenceNode}
	}
	list.Content = append(list.Content, item.node)
}

// JSON is the object as kubectl reads it, or "" if it cannot.
func (o Object) JSON() string {
	text, _ := Write(o)
	report := &document.Report{}
	if root := document.ReadOne(model.File{Data: []byte(text)}, report); root != nil {
		return root.JSON(report)
	}
	return ""
}

// surelyText matches keys that no version of YAML takes for a number or a boolean.
var surelyText = regexp.MustCompile(`^(kind|name|uid|data|[a-z][-\w./]{5,})$`)

// place returns the value below keys. It makes maps and adds keys, as need be.
func (o Object) place(keys []string) *yaml.Node {
	node := o.node
	for _, key := range keys {
		if node.Kind != yaml.MappingNode {
			*node = yaml.Node{Kind: yaml.MappingNode}
		}
		value := Object{node}.At(key).node
		if value.Kind == 0 {
			name := &yaml.Node{Kind: yaml.ScalarNode, Value: key}
			if !surelyText.MatchString(key) {
				name.Style = yaml.DoubleQuotedStyle
			}
			node.Content = append(node.Content, name, value)
		}
		node = value
	}
	return node
}

// expand copies a tree with its aliases and merge keys written out, so that a change to one place shows in no other.
func expand(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	if node.Value == "" && node.ShortTag() == "!!null" {
		copied.Value = "null" // Inside braces, nothing would be written as empty text.
	}
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i++ {
		if node.Kind != yaml.MappingNode || i%2 == 1 || node.Content[i].ShortTag() != "!!merge" {
			copied.Content = append(copied.Content, expand(node.Content[i]))
			continue
		}
		i++
		if source := expand(node.Content[i]); source.Kind == yaml.SequenceNode {
			merged = append(merged, source.Content...)
		} else {
			merged = append(merged, source)
		}
	}
	for _, source := range merged {
		for i := 0; i+1 < len(source.Content); i += 2 {
			if (Object{copied}).At(source.Content[i].Value).node.Kind == 0 {
				copied.Content = append(copied.Content, source.Content[i], source.Content[i+1])
			}
		}
	}
	return copied
}

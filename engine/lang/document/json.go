package document

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// readJSON reads a file of JSON values. A YAML parser would trip over some of
// them, such as those with surrogate pairs. It returns false for any other file.
func readJSON(src *source) ([]Document, bool) {
	if start := strings.TrimSpace(src.text); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return nil, false
	}
	tree := jsonTree{source: src, tokens: json.NewDecoder(strings.NewReader(src.text)), line: 1, column: 1}
	tree.tokens.UseNumber()
	var documents []Document
	for strings.TrimSpace(src.text[tree.tokens.InputOffset():]) != "" {
		tree.report = &Report{}
		root := tree.value(1)
		if root == nil {
			return append(documents, Document{Problems: tree.report.Problems()}), tree.tooDeep
		}
		documents = append(documents, Document{Root: root, Problems: tree.report.Problems()})
	}
	return documents, true
}

type jsonTree struct {
	source  *source
	report  *Report
	tokens  *json.Decoder
	tooDeep bool
	// line and column are those of offset.
	offset, line, column int
}

// place returns an empty Node at the start of the next token.
func (t *jsonTree) place() *Node {
	text := t.source.text
	start := len(text) - len(strings.TrimLeft(text[t.tokens.InputOffset():], " \t\n,:"))
	for _, r := range text[t.offset:start] {
		t.column++
		if r == '\n' {
			t.line, t.column = t.line+1, 1
		}
	}
	t.offset = start
	return t.source.at(t.line, t.column)
}

// value returns nil if the text is not JSON or is nested too deep.
func (t *jsonTree) value(depth int) *Node {
	node := t.place()
	t.tooDeep = depth > maxDepth
	if t.tooDeep {
		reportTooDeep(node, t.report)
		return nil
	}
	token, err := t.tokens.Token()
	if err != nil {
		return nil
	}
	switch token := token.(type) {
	case json.Delim:
		return t.collection(node, token, depth)
	case string:
		node.Kind, node.Text = String, token
	case nil:
		node.Kind, node.Text = Null, "null"
	default:
		node.Kind, node.Text = String, fmt.Sprint(token)
		node.resolve()
	}
	return node
}

func (t *jsonTree) collection(node *Node, opening json.Delim, depth int) *Node {
	node.Kind = List
	if opening == '{' {
		node.Kind = Map
	}
	seen := keySet{}
	for t.tokens.More() {
		first := t.value(depth + 1)
		if first == nil {
			return nil
		}
		if node.Kind == List {
			node.Items = append(node.Items, first)
			continue
		}
		value := t.value(depth + 1)
		if value == nil {
			return nil
		}
		seen.add(node, Field{first, value}, t.report)
	}
	if _, err := t.tokens.Token(); err != nil {
		return nil
	}
	return node
}

// JSON returns the node as compact JSON, with sorted keys and encoding/json's
// escapes. It warns of each scalar whose text changes on the way.
func (n *Node) JSON(report *Report) string {
	return marshal(n.plain(report, false))
}

// TextJSON is JSON for values that are used as text. A number that keeps a spelling that JSON lacks becomes a string.
func (n *Node) TextJSON(report *Report) string { return marshal(n.plain(report, true)) }

func marshal(plain any) string {
	text, _ := json.Marshal(plain) // cannot fail: every Text of a number is valid JSON
	return string(text)
}

// Source returns text from which Read makes the same values. It is JSON, but for numbers that keep their spelling.
func (n *Node) Source() string {
	var parts []string
	switch {
	case n.Kind == List:
		for _, item := range n.Items {
			parts = append(parts, item.Source())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case n.Kind == Map:
		byKey := func(a, b Field) int { return strings.Compare(a.Key.Text, b.Key.Text) }
		for _, field := range slices.SortedFunc(slices.Values(n.Fields), byKey) {
			parts = append(parts, marshal(field.Key.Text)+": "+field.Value.Source())
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.Kind == String:
		return marshal(n.Text)
	case n.keepsSpelling():
		return n.written
	default:
		return n.Text
	}
}

func (n *Node) plain(report *Report, asText bool) any {
	switch {
	case n.Kind == String:
		return n.Text
	case asText && n.keepsSpelling() && json.Valid([]byte(n.written)):
		return json.RawMessage(n.written)
	case asText && n.keepsSpelling():
		return n.written
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.plain(report, asText)
		}
		return items
	case n.Kind == Map:
		fields := make(map[string]any, len(n.Fields))
		for _, field := range n.Fields {
			field.Key.warnIfChanged(field.Key.Text, report)
			fields[field.Key.Text] = field.Value.plain(report, asText)
		}
		return fields
	default:
		n.warnIfChanged(n.Text, report)
		return json.RawMessage(n.Text)
	}
}

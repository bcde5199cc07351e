package document

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The parser knows only the directive of YAML 1.1, but reads the syntax of 1.2 as well.
var versionDirective = regexp.MustCompile(`(?m)^%YAML 1\.2`)

func readYAML(src *source) []Document {
	text := src.text
	if strings.Contains(text, "%YAML") {
		text = versionDirective.ReplaceAllString(text, "%YAML 1.1")
	}
	var documents []Document
	parser := yaml.NewDecoder(strings.NewReader(text))
	tree := yamlTree{source: src, anchors: map[*yaml.Node]anchor{}}
	for {
		tree.report = &Report{}
		var parsed yaml.Node
		err := parser.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return documents
		}
		var root *Node
		if err != nil {
			reportSyntax(src, err, tree.report)
		} else {
			root, _ = tree.convert(parsed.Content[0], 1)
		}
		if err != nil || tree.refused {
			return append(documents, Document{Problems: tree.report.Problems()})
		}
		if root.Kind != Null {
			documents = append(documents, Document{Root: root, Problems: tree.report.Problems()})
		}
	}
}

// helmAction finds a line that starts with one of the actions of a Go template.
var helmAction = regexp.MustCompile(`(?m)^\s*\{\{-? ?(if|range|with|include|define|toYaml) .*\.(Values|Release|Chart)\b`)

func reportSyntax(src *source, err error, report *Report) {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		report.Errorf(src.at(0, 0), "not valid YAML: %v", err)
		return
	}
	mark, message := fault.Mark, fault.Message
	if fault.ContextMsg != "" && fault.ContextMark.Line != mark.Line {
		message += " (" + fault.ContextMsg + " that starts on " + fault.ContextMark.String() + ")"
	}
	at := src.at(mark.Line, mark.Column)
	if end := src.atOffset(len(strings.TrimRight(src.text, " \t\n"))); at.line > end.line {
		at, message = end, message+" before the end of the file"
	}
	line := src.line(at.line)
	switch {
	case strings.Contains(message, "max depth"):
		reportTooDeep(at, report)
		return
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		message = "the line is indented with a tab; use spaces"
	case strings.Contains(src.text, "\n<<<<<<< "):
		message += "; the file holds the markers of a merge conflict"
	case strings.Contains(line, "\u00a0"), strings.Contains(src.line(at.line-1), "\u00a0"):
		message += "; there is a no-break space here, where YAML needs an ordinary one"
	case helmAction.MatchString(src.text):
		message = "this looks like a Helm template; give stile what helm template makes of it"
	case strings.HasPrefix(line, "```"):
		message = "remove the Markdown fence around the text"
	case strings.HasPrefix(src.text, "//"), strings.HasPrefix(strings.TrimSpace(line), "//"):
		message = "a comment starts with #, not //"
	case strings.Contains(line, ": {{"), strings.Contains(line, "- {{"):
		message += "; " + quoteBraces
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += `; check the indentation, and put text that holds ": " in quotes`
	case strings.HasPrefix(message, "did not find expected key"):
		message += "; check the indentation and the quotes"
	}
	report.Errorf(at, "not valid YAML: %s", message)
}

const quoteBraces = "put text that starts with {{ in quotes"

// extent is the size of a value with its aliases written out.
type extent struct {
	values, bytes, height int
}

func (e *extent) include(child extent) {
	e.values += child.values
	e.bytes += child.bytes
	e.height = max(e.height, child.height+1)
}

type anchor struct {
	node   *Node
	extent extent
}

// yamlTree converts the parser's nodes. An alias shares its anchor's Node, so
// its cost is counted without being paid.
type yamlTree struct {
	source  *source
	report  *Report
	anchors map[*yaml.Node]anchor
	aliased extent
	// refused is set once the file is past a limit.
	refused bool
}

func (t *yamlTree) convert(from *yaml.Node, depth int) (*Node, extent) {
	node, size := t.source.at(from.Line, from.Column), extent{values: 1, bytes: len(from.Value), height: 1}
	if t.refused || t.tooDeep(node, depth) {
		return node, size
	}
	switch from.Kind {
	case yaml.AliasNode:
		return t.alias(from, node, depth)
	case yaml.SequenceNode:
		node.Kind, node.Items = List, make([]*Node, len(from.Content))
		for i, child := range from.Content {
			item, itemSize := t.convert(child, depth+1)
			node.Items[i] = item
			size.include(itemSize)
		}
	case yaml.MappingNode:
		size = t.mapping(from, node, depth)
	default:
		t.scalar(from, node)
	}
	if from.Anchor != "" {
		t.anchors[from] = anchor{node, size}
	}
	return node, size
}

func (t *yamlTree) tooDeep(at *Node, depth int) bool {
	if depth > maxDepth {
		reportTooDeep(at, t.report)
		t.refused = true
	}
	return t.refused
}

func (t *yamlTree) alias(from *yaml.Node, at *Node, depth int) (*Node, extent) {
	target, complete := t.anchors[from.Alias]
	t.aliased.include(target.extent)
	switch {
	case !complete:
		t.report.Errorf(at, "the alias *%s is inside its own anchor", from.Value)
	case t.aliased.values > maxAliasValues:
		t.report.Errorf(at, "aliases expand to more than the limit of %d values, of which a map counts for %d", maxAliasValues, mapWeight)
	case t.aliased.bytes > maxAliasBytes:
		t.report.Errorf(at, "aliases expand to more than the limit of %d MiB", maxAliasBytes>>20)
	case !t.tooDeep(at, depth+target.extent.height-1):
		return target.node, target.extent
	}
	t.refused = true
	return at, extent{}
}

func (t *yamlTree) scalar(from *yaml.Node, node *Node) {
	node.Kind, node.Text = String, from.Value
	typed := from.Style == 0 && (t.source.rules != Python || !slices.Contains([]string{"y", "Y", "n", "N"}, from.Value))
	if from.Style&yaml.TaggedStyle != 0 {
		node.tag = from.Tag
		switch from.Tag {
		case "!!int", "!!float", "!!bool", "!!null":
			typed = true
		case "!!binary":
			if err := from.Decode(&node.Text); err != nil {
				t.report.Errorf(node, "the !!binary value is not base64")
			}
		}
	}
	if typed {
		node.resolve()
	}
}

func (t *yamlTree) mapping(from *yaml.Node, node *Node, depth int) extent {
	node.Kind, node.Fields = Map, make([]Field, 0, len(from.Content)/2)
	size, seen := extent{values: mapWeight, height: 1}, keySet{}
	var merges [][]*Node
	for i := 0; i < len(from.Content); i += 2 {
		key, keySize := t.convert(from.Content[i], depth+1)
		value, valueSize := t.convert(from.Content[i+1], depth+1)
		size.bytes += keySize.bytes
		size.include(valueSize)
		switch {
		case t.refused:
			return size
		case key.Kind == Map || key.Kind == List:
			t.report.Errorf(node, "a key must be text; %s", quoteBraces)
			node.Kind, node.Fields = Null, nil
			return size
		case key.Text != "<<" || from.Content[i].Style != 0:
			seen.add(node, Field{key, value}, t.report)
		default:
			merges = append(merges, t.mapsToMerge(node, value))
		}
	}
	if t.source.rules == Python && merges != nil {
		mergeAsPython(node, merges)
	} else {
		seen.merge(node, merges)
	}
	return size
}

// mapsToMerge reads the value of a map's <<.
func (t *yamlTree) mapsToMerge(node, value *Node) []*Node {
	maps := []*Node{value}
	if value.Kind == List {
		maps = value.Items
	}
	for _, from := range maps {
		if from.Kind != Map {
			t.report.Errorf(node, "<< merges a map or a list of maps, not %s", from.Kind)
		}
	}
	return maps
}

package expression

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// parsedPath is the path that was parsed last, kept for calls in a loop.
type parsedPath struct {
	text string
	path *jsonpath.Path
}

func (e *evaluation) parsePath(text string) (*jsonpath.Path, error) {
	if e.lastPath.path != nil && e.lastPath.text == text {
		return e.lastPath.path, nil
	}
	if err := e.spend(budget{steps: float64(len(text))}); err != nil {
		return nil, err
	}
	path, err := jsonpath.Parse(standardPath(text))
	e.lastPath = parsedPath{text, path}
	return path, err
}

// follow takes a path one segment at a time, and pays for each before it does.
func (e *evaluation) follow(path *jsonpath.Path, root any) (jsonpath.LocatedNodeList, error) {
	found := jsonpath.LocatedNodeList{{Node: root}}
	for _, segment := range path.Query().Segments() {
		var next jsonpath.LocatedNodeList
		price := priceOf(segment, root)
		for _, from := range found {
			if err := e.spend(price.from(from)); err != nil {
				return nil, err
			}
			next = append(next, segment.SelectLocated(from.Node, root, from.Path)...)
		}
		found = next
	}
	return found, nil
}

// segmentPrice is what a segment costs at worst.
type segmentPrice struct {
	// once is paid for each node that it starts from, perChild for each child of that, and perPart for all below it.
	once, perChild, perPart float64
	// descents multiply the parts by their depth.
	descents int
}

func priceOf(segment *spec.Segment, root any) (p segmentPrice) {
	for _, selector := range segment.Selectors() {
		switch selector.(type) {
		case spec.Name, spec.Index:
			p.once++
		case *spec.FilterSelector:
			text := selector.String()
			perPart, descents := filterPrice(text, root)
			p.perPart, p.descents = p.perPart+perPart, max(p.descents, descents)
		default:
			p.perChild++
		}
	}
	if segment.IsDescendant() {
		if p.perPart > 0 {
			p.descents++
		}
		p.perPart += p.once + p.perChild
	}
	return p
}

func (p segmentPrice) from(node *spec.LocatedNode) budget {
	const pathPerStep = 32 // each match has a copy of its path
	steps, depth := p.once, 0.0
	if _, isText := node.Node.(string); !isText {
		steps += p.perChild * length(node.Node)
	}
	if p.perPart > 0 {
		var parts float64
		parts, depth = measure(node.Node)
		steps += p.perPart * parts * math.Pow(depth, float64(p.descents))
	}
	return budget{steps: 2 * steps * (1 + (float64(len(node.Path))+depth)/pathPerStep)}
}

// These match a filter as the library prints it.
var (
	quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// rootQuery is a query from the root that can have many matches.
	rootQuery = regexp.MustCompile(`\$\S*?(?:\*|\.\.|\?|:)`)
	matchCall = regexp.MustCompile(`(?:match|search)\((?:[^",]|"(?:[^"\\]|\\.)*")*, *("(?:[^"\\]|\\.)*")?`)
)

// filterPrice is what a filter costs for each part of the nodes that it tests.
func filterPrice(text string, root any) (steps float64, descents int) {
	const bytesPerStep = 100
	bare, calls := quotedText.ReplaceAllString(text, `""`), matchCall.FindAllStringSubmatch(text, -1)
	steps = 0.25 + float64(len(text))/bytesPerStep
	fromRoot := len(rootQuery.FindAllString(bare, -1))
	for _, call := range calls {
		if pattern, err := strconv.Unquote(call[1]); err == nil {
			size := patternSize(pattern)
			steps += compiling(pattern, size).steps/10 + matching(scannedPerStep, size).steps
		} else { // the pattern is a part of the document
			fromRoot++
		}
	}
	if fromRoot > 0 {
		parts, _ := measure(root)
		steps *= math.Pow(parts, float64(fromRoot))
	}
	// Each union can double the matches.
	return steps * math.Pow(2, float64(strings.Count(bare, ",")-len(calls))), strings.Count(bare, "..")
}

// measure counts the parts of a document, where a long text is several, and how deep they are nested.
func measure(value any) (parts, depth float64) {
	add := func(child any) {
		childParts, childDepth := measure(child)
		parts, depth = parts+childParts, max(depth, childDepth)
	}
	switch value := value.(type) {
	case []any:
		for _, child := range value {
			add(child)
		}
	case map[string]any:
		for _, child := range value {
			add(child)
		}
	default:
		size, _ := weigh(value)
		parts = float64(size) / scannedPerStep
	}
	return parts + 1, depth + 1
}

package expression

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxPathBytes = 4096
	// maxDescents bounds the ".." of a path, each of which multiplies its matches.
	maxDescents = 3
)

// parsedJSON is the JSON text that was parsed last, kept for calls in a loop.
type parsedJSON struct {
	text   string
	value  any
	parsed bool
}

// jsonPath gives the one value that a definite path names, or the list of all
// that any other path matches.
func (e *evaluation) jsonPath(source any, path string) (any, error) {
	if source == nil {
		return nil, fmt.Errorf("jsonpath: cannot look for %s in nil", Excerpt(path))
	}
	if text, ok := source.(string); ok {
		if !e.lastJSON.parsed || text != e.lastJSON.text {
			if err := e.spendOn(text); err != nil {
				return nil, err
			}
			e.lastJSON = parsedJSON{text: text, parsed: true}
			if err := json.Unmarshal([]byte(text), &e.lastJSON.value); err != nil {
				return nil, fmt.Errorf("jsonpath: %q is not JSON: %w", Excerpt(text), err)
			}
		}
		source = e.lastJSON.value
	}
	value, err := e.query(source, strings.TrimSpace(path))
	if err != nil {
		return nil, fmt.Errorf("jsonpath %q: %w", Excerpt(path), err)
	}
	return value, e.spendOn(value)
}

func (e *evaluation) query(root any, path string) (any, error) {
	if len(path) > maxPathBytes || strings.Count(path, "..") > maxDescents {
		return nil, fmt.Errorf(`the limit is %d bytes and %d uses of ".."`, maxPathBytes, maxDescents)
	}
	if parent, ok := strings.CutSuffix(path, ".length"); ok {
		switch value, _ := e.query(root, parent); value.(type) {
		case []any, string:
			return int(length(value)), nil
		}
	}
	parsed, err := e.parsePath(path)
	if err != nil {
		return nil, err
	}
	found, err := e.follow(parsed, root)
	if err != nil {
		return nil, err
	}
	if parsed.Query().Singular() != nil {
		if len(found) == 0 {
			return nil, fmt.Errorf("nothing is there in the %s", kindOfJSON(root))
		}
		return found[0].Node, nil
	}
	if strings.ContainsAny(path, "*?") || strings.Contains(path, "..") {
		found.Sort() // objects are visited in random order
	}
	return slices.AppendSeq([]any{}, found.Nodes()), nil
}

func kindOfJSON(value any) string {
	if object, ok := value.(map[string]any); ok {
		return "object with the keys " + Excerpt(strings.Join(sortedKeys(object), ", "))
	}
	return "document"
}

// pathToken matches a string, a number, a dot before a bracket, or a dotted name.
var pathToken = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\s<>=(-]\d+\.\d+|\.+\[|\.+[\pL\d_][\pL\d_/@$-]*`)

// standardPath rewrites what Argo's dialect allows beyond RFC 9535: `$.a-b`, `$.1` and `$.[0]`.
func standardPath(path string) string {
	return pathToken.ReplaceAllStringFunc(path, func(token string) string {
		name := strings.TrimLeft(token, ".")
		if name == token {
			return token
		}
		descent := ""
		if strings.HasPrefix(token, "..") {
			descent = ".."
		}
		if name == "[" {
			return descent + name
		}
		return descent + "[" + strconv.Quote(name) + "]"
	})
}

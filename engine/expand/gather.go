package expand

import (
	"encoding/json"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// GatherResults is a loop's outputs.result: a JSON list in which a result that
// is JSON is embedded, and any other is a string.
func GatherResults(results []string) string {
	list := make([]any, len(results))
	for i, result := range results {
		list[i] = result
		if raw := json.RawMessage(result); json.Valid(raw) {
			list[i] = raw
		}
	}
	return marshal(list)
}

// GatherParameter is a loop's outputs.parameters.NAME: a JSON list of strings,
// unless every value is a JSON object or list, in which case all are embedded.
func GatherParameter(values []string) string {
	list := make([]any, len(values))
	for i, value := range values {
		item := Item{strings.TrimSpace(value)}
		if !item.is('{') && !item.is('[') || json.Unmarshal([]byte(value), &list[i]) != nil {
			return marshal(values)
		}
	}
	return marshal(list)
}

// GatherParameters is a loop's outputs.parameters: a JSON list with a map from
// name to string for each item.
func GatherParameters(items [][]model.Parameter) string {
	list := make([]map[string]string, len(items))
	for i, parameters := range items {
		list[i] = make(map[string]string, len(parameters))
		for _, p := range parameters {
			list[i][p.Name] = p.Value
		}
	}
	return marshal(list)
}

package runs

import (
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// ReadPairs reads texts of the form NAME=VALUE, of which the last with a name wins. source says in an error where they were given.
func ReadPairs(source string, texts []string) ([]model.Parameter, error) {
	var pairs model.Values
	for _, text := range texts {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return nil, Errorf(ErrRefused, "%s takes NAME=VALUE, not %q", source, text)
		}
		pairs.Merge(model.Values{Parameters: []model.Parameter{{Name: name, Value: value}}})
	}
	return pairs.Parameters, nil
}

// ReadLabels is ReadPairs for labels, around which spaces do not count.
func ReadLabels(source string, texts []string) (map[string]string, error) {
	pairs, err := ReadPairs(source, texts)
	labels := map[string]string{}
	for _, pair := range pairs {
		labels[strings.TrimSpace(pair.Name)] = strings.TrimSpace(pair.Value)
	}
	return labels, err
}

// Package secret reads the secrets that steps name, and keeps their values out
// of logs and messages.
package secret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// ErrNotFound means that there is no such secret or key. The error that wraps
// it says where to put one.
var ErrNotFound = errors.New("secret not found")

// Source holds secrets, each a set of keys with values. It is safe for
// concurrent use, and its errors never hold a value.
type Source interface {
	// Get returns the value of one key, or wraps ErrNotFound.
	Get(ctx context.Context, name, key string) (string, error)
	// All returns every key in a map that the caller owns, or wraps ErrNotFound.
	All(ctx context.Context, name string) (map[string]string, error)
}

// ReadLine returns the value that ref names, without the line break that an editor leaves
// at the end of a file. It is empty if ref is nil, or optional and absent.
func ReadLine(ctx context.Context, source Source, ref *model.KeyRef) (string, error) {
	if ref == nil {
		return "", nil
	}
	value, err := source.Get(ctx, ref.Name, ref.Key)
	if ref.Optional && errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return strings.TrimRight(value, "\r\n"), err
}

// Static is a Source of values by name and key, for a runner that is handed its secrets.
type Static map[string]map[string]string

// Get implements Source.
func (s Static) Get(_ context.Context, name, key string) (string, error) {
	value, ok := s[name][key]
	if !ok {
		return "", fmt.Errorf("%w: the step was not given the key %q of %q", ErrNotFound, key, name)
	}
	return value, nil
}

// All implements Source.
func (s Static) All(_ context.Context, name string) (map[string]string, error) {
	values, ok := s[name]
	if !ok {
		return nil, fmt.Errorf("%w: the step was not given %q", ErrNotFound, name)
	}
	return maps.Clone(values), nil
}

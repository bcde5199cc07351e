package expression

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr/builtin"
)

// argoFunctions are those that Argo adds to expr's builtins, besides Sprig's.
var argoFunctions = []string{"asInt", "asFloat", "jsonpath", "toJson"}

func isFunction(root string) bool { return root == "sprig" || slices.Contains(argoFunctions, root) }

// Functions returns the name of each function of the language, and whether it is supported.
// The caller must not change the map.
var Functions = sync.OnceValue(func() map[string]bool {
	supported := map[string]bool{}
	for _, name := range slices.Concat(builtin.Names, argoFunctions) {
		supported[name] = true
	}
	for name := range sprigFunctions() {
		supported["sprig."+name] = !isImpure(name)
	}
	return supported
})

func (e *evaluation) function(name string) (any, error) {
	switch name {
	case "asInt":
		return builtin.Int, nil
	case "asFloat":
		return builtin.Float, nil
	case "jsonpath":
		return e.jsonPath, nil
	case "toJson":
		return func(value any) (string, error) {
			if err := e.spendOn(value); err != nil {
				return "", err
			}
			return toJSON(value)
		}, nil
	}
	if short, ok := strings.CutPrefix(name, "sprig."); ok {
		return e.sprig(short)
	}
	return nil, fmt.Errorf("there is no function %s here", Excerpt(name))
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

// Now replaces the builtin now, which reads the clock.
func (e *evaluation) Now() time.Time {
	e.env.witness.note("the time")
	return e.env.Now.UTC()
}

// Keys replaces the builtin keys, whose order is random.
func (e *evaluation) Keys(m any) ([]any, error) {
	return e.entries(m, func(key, _ any) any { return key })
}

// Values replaces the builtin values, whose order is random.
func (e *evaluation) Values(m any) ([]any, error) {
	return e.entries(m, func(_, value any) any { return value })
}

// Pairs replaces the builtin toPairs, whose order is random.
func (e *evaluation) Pairs(m any) ([]any, error) {
	return e.entries(m, func(key, value any) any { return [2]any{key, value} })
}

func (e *evaluation) entries(m any, pick func(key, value any) any) ([]any, error) {
	v := reflect.ValueOf(m)
	if v.Kind() != reflect.Map {
		return nil, fmt.Errorf("keys, values and toPairs need a map, but got %T", m)
	}
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	picked := make([]any, len(keys))
	for i, key := range keys {
		picked[i] = pick(key.Interface(), v.MapIndex(key).Interface())
	}
	return picked, e.spend(budget{steps: length(m)})
}

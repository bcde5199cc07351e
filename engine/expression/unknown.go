package expression

import (
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// UnknownError is the answer to a condition that reads a value which only a run
// can know. It is the condition's text, with placeholders for such values.
type UnknownError string

func (e UnknownError) Error() string { return model.ShowUnknown(string(e)) + " is not known yet" }

// Unknown reports whether a text holds a value that only a run can know.
func (env Env) Unknown(text string) bool { return env.Foresee && model.HasUnknown(text) }

// witness is a Scope that notes the unknown values which one evaluation reads.
type witness struct {
	Scope
	unknown []string
}

func (w *witness) Lookup(name string) (string, error) {
	value, err := w.Scope.Lookup(name)
	if model.HasUnknown(value) {
		w.unknown = append(w.unknown, value)
	}
	return value, err
}

// note tells of another source that only a run can know. A nil witness takes no notice.
func (w *witness) note(source string) {
	if w != nil {
		w.unknown = append(w.unknown, model.Unknown(source))
	}
}

// foresee makes the value of an expression unknown if anything that it read is,
// whatever it made of the placeholder. What it never got to read does not count.
func (c *Cache) foresee(source string, env Env) (out outcome, err error) {
	w := &witness{Scope: env.Scope}
	if model.HasUnknown(source) {
		w.unknown = []string{source}
	} else {
		env.Scope, env.witness, env.Foresee = w, w, false
		out, err = c.run(source, env)
	}
	if len(w.unknown) > 0 {
		return outcome{value: model.Unknown(strings.Join(strings.Fields(source), " "), w.unknown...)}, nil
	}
	return out, err
}

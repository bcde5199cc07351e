package jinja

import (
	"errors"

	"github.com/stile-workflows/stile/engine/model"
)

// The limits on one evaluation. A step is a value made, or 16 bytes of text.
const (
	maxSteps = 20_000_000
	maxDepth = 200
)

var errTooCostly = errors.New("the template does too much work; move that work into a command")

func (s *Session) charge(steps int) {
	s.steps += steps
	if s.steps > maxSteps || steps < 0 {
		panic(fault{errTooCostly})
	}
}

// paid charges for all of a value, so that none is larger than the work that was allowed.
// A list comes back as a new one, and no other name for the one that it was made from.
func (s *Session) paid(v Value) Value {
	s.weigh(v, 0)
	if is[[]Value](v) {
		return copied(v)
	}
	return v
}

func (s *Session) weigh(v Value, depth int) {
	s.charge(1)
	if depth > maxDepth {
		failf("a value is nested more than %d deep", maxDepth)
	}
	switch v := v.(type) {
	case string:
		checkSize(len(v))
		s.charge(len(v) / 16)
	case []Value:
		for _, item := range v {
			s.weigh(item, depth+1)
		}
	case *Dict:
		for _, item := range v.All() {
			s.weigh(item, depth+1)
		}
	}
}

func checkSize(bytes int) {
	if bytes > model.MaxValueBytes || bytes < 0 {
		failf("a text would be larger than the limit of %d MiB", model.MaxValueBytes>>20)
	}
}

// descend counts one more level of variables, macros or files. Call what it returns on the way back.
func (s *Session) descend() func() {
	s.charge(10)
	if s.depth >= maxDepth {
		failf("variables, macros or templates are nested more than %d deep", maxDepth)
	}
	s.depth++
	return func() { s.depth-- }
}

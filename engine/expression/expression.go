// Package expression fills {{ }} and {{= }} tags, and evaluates expr-lang
// expressions, as Argo Workflows does.
//
// It is not promised to other modules: use package engine.
package expression

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stile-workflows/stile/engine/texts"
)

// Scope holds variables by flat dotted name, such as "steps.a.outputs.parameters.p".
type Scope interface {
	// Lookup returns a variable. An error that wraps none of ErrForeign,
	// ErrAbsent and ErrUndefined is a failure, and is passed on.
	Lookup(name string) (string, error)
	// Names returns the full names that start with prefix+".".
	Names(prefix string) []string
}

var (
	// ErrForeign marks a name whose prefix is not ours. Its tag stays as written.
	ErrForeign = errors.New("unknown variable")
	// ErrAbsent marks the output of a step that did not run.
	ErrAbsent = errors.New("the value is absent")
	// ErrBlank is an ErrAbsent whose plain tag is filled with no text.
	ErrBlank = fmt.Errorf("%w", ErrAbsent)
	// ErrUndefined marks a name with our prefix that no variable has.
	ErrUndefined = errors.New("no such variable")
)

// Env is all that a tag or an expression can see.
type Env struct {
	Scope Scope
	Now   time.Time
	Rand  *rand.Rand
	// Extra holds further top-level variables and Go functions for expressions.
	// They hide the Scope's variables of the same root.
	Extra map[string]any
	// Allowance, if set, is shared with other evaluations.
	Allowance *Allowance
	// Foresee says that values may hold model.Unknown, and that the time and randomness are unknown.
	Foresee bool
	witness *witness
}

func (env Env) lookup(name string) (string, error) {
	if env.Scope == nil {
		return "", ErrForeign
	}
	return env.Scope.Lookup(name)
}

func (env Env) names(prefix string) []string {
	if env.Scope == nil {
		return nil
	}
	return env.Scope.Names(prefix)
}

// Cache compiles each text and expression once. The zero value is ready to
// use. It is not safe for concurrent use.
type Cache struct {
	texts    texts.Cache[[]part]
	programs texts.Cache[*program]
}

// Eval fills the tags of a bare expression and evaluates it. An absent
// variable is nil, and so may be the result.
func (c *Cache) Eval(source string, env Env) (any, error) {
	out, err := c.evalBare(source, env)
	if err == nil && out.value == nil && errors.Is(out.missing, ErrUndefined) {
		return nil, expressionError(source, out.missing)
	}
	return out.value, err
}

// Holds is Eval for an expression that must be true or false.
func (c *Cache) Holds(source string, env Env) (bool, error) {
	out, err := c.evalBare(source, env)
	if err != nil {
		return false, err
	}
	if text, ok := out.value.(string); ok && env.Unknown(text) {
		return false, UnknownError(text)
	}
	holds, ok := out.value.(bool)
	switch {
	case ok:
		return holds, nil
	case out.value == nil:
		return false, expressionError(source, out.whyNil())
	}
	return false, expressionError(source, fmt.Errorf(
		"it must be true or false, but is the %T %q; compare it with ==", out.value, Excerpt(fmt.Sprint(out.value))))
}

func (c *Cache) evalBare(source string, env Env) (outcome, error) {
	filled, err := c.Render(source, env)
	if err != nil {
		return outcome{}, err
	}
	out, err := c.run(filled, env)
	if err != nil {
		return outcome{}, expressionError(filled, err)
	}
	return out, nil
}

func (c *Cache) run(source string, env Env) (outcome, error) {
	if env.Foresee {
		return c.foresee(source, env)
	}
	compiled, err := c.programs.Get(source, compile)
	if err != nil {
		return outcome{}, err
	}
	return compiled.run(env)
}

func expressionError(source string, err error) error {
	return fmt.Errorf("expression %q: %w", Excerpt(source), err)
}

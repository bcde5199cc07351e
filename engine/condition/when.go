package condition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/casbin/govaluate"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/texts"
)

// Whens evaluates conditions, compiling each shape once. The zero value is
// ready to use. It is not safe for concurrent use.
//
// govaluate sees only a condition's operators, with a numbered parameter for
// each operand. That is why no value can be taken for an operator.
type Whens struct {
	shapes texts.Cache[*govaluate.EvaluableExpression]
}

// Evaluate reports whether a condition holds; an empty one does. filled is the
// condition with its values, shortened for a message.
func (w *Whens) Evaluate(when string, cache *expression.Cache, env expression.Env) (holds bool, filled string, err error) {
	when = strings.TrimSpace(when)
	if when == "" {
		return true, "", nil
	}
	pieces, err := cache.Fill(when, env)
	if err != nil {
		return false, expression.Excerpt(when), fmt.Errorf("when: %w", err)
	}
	if slices.ContainsFunc(pieces, func(p expression.Piece) bool { return env.Unknown(p.Text) }) {
		filled, _ = cache.Render(when, env) // its tags have just been filled without error
		return false, filled, expression.UnknownError(filled)
	}
	filled = describe(pieces)
	if holds, err = w.evaluate(pieces); err != nil {
		return false, filled, fmt.Errorf("when %q: %w", filled, err)
	}
	return holds, filled, nil
}

// CheckWhen reports what is wrong with the syntax of a condition, whatever its tags hold.
// It does not look into them.
func CheckWhen(when string) error {
	pieces := expression.Split(strings.TrimSpace(when))
	if slices.ContainsFunc(pieces, func(p expression.Piece) bool { return p.Kind == expression.ExpressionTag }) ||
		len(pieces) == 1 && pieces[0].Kind == expression.PlainTag {
		return nil // what is pasted in can be any syntax
	}
	if _, _, err := new(Whens).compile(pieces); err != nil {
		return fmt.Errorf("when %q: %w", expression.Excerpt(when), err)
	}
	return nil
}

func describe(pieces []expression.Piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		if piece.Kind == expression.Literal {
			text.WriteString(piece.Text)
		} else {
			text.WriteString(texts.Excerpt(piece.Text, 60))
		}
	}
	return expression.Excerpt(text.String())
}

// compile returns no expression for a blank condition.
func (w *Whens) compile(pieces []expression.Piece) (*govaluate.EvaluableExpression, operands, error) {
	tokens, err := scan(pieces)
	if err != nil || len(tokens) == 0 {
		return nil, nil, err
	}
	shape, values, err := shapeOf(tokens)
	if err == nil {
		err = checkCost(tokens)
	}
	if err != nil {
		return nil, nil, err
	}
	compiled, err := w.shapes.Get(shape, govaluate.NewEvaluableExpression)
	return compiled, values, err
}

func (w *Whens) evaluate(pieces []expression.Piece) (holds bool, err error) {
	defer func() {
		if r := recover(); r != nil { // govaluate panics on some operands, such as a list in a list
			holds, err = false, fmt.Errorf("its operands do not fit its operators: %v", r)
		}
	}()
	compiled, values, err := w.compile(pieces)
	if compiled == nil {
		return err == nil, err
	}
	result, err := compiled.Eval(values)
	if err != nil {
		return false, errors.New(expression.Excerpt(err.Error()) + "; put text in quotes, and compare numbers with numbers")
	}
	holds, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("it must be true or false, but is %q; compare it with ==", expression.Excerpt(fmt.Sprint(result)))
	}
	return holds, nil
}

// operands are the values of the parameters v0, v1 and so on.
type operands []any

func (o operands) Get(name string) (any, error) {
	i, err := strconv.Atoi(name[1:])
	return o[i], err
}

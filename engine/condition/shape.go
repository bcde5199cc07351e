package condition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
)

// shapeOf writes tokens for govaluate, with a parameter for each operand.
func shapeOf(tokens []token) (string, operands, error) {
	if err := checkSyntax(tokens); err != nil {
		return "", nil, err
	}
	var s shape
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch {
		case t.is("in"):
			s.add(t)
			if list, length := constantList(tokens[i+1:]); list != nil {
				s.add(token{value: list})
				i += length
			}
		case t.value != nil && wantsText(tokens, i):
			s.add(token{value: t.text})
		case t.difference != nil:
			s.add(t.difference...)
		default:
			s.add(t)
		}
	}
	return strings.Join(s.words, " "), s.values, nil
}

type shape struct {
	words  []string
	values operands
}

func (s *shape) add(tokens ...token) {
	for _, t := range tokens {
		if t.value == nil {
			s.words = append(s.words, t.text)
			continue
		}
		s.words = append(s.words, "v"+strconv.Itoa(len(s.values)))
		s.values = append(s.values, t.value)
	}
}

// wantsText reports whether the operand at i only makes sense as text: it is
// matched against a pattern, or it is a word such as 2024-01-02 that is
// compared with a tag of that very spelling.
func wantsText(tokens []token, i int) bool {
	for _, side := range []int{-1, 1} {
		if i+2*side < 0 || i+2*side >= len(tokens) {
			continue
		}
		operator, other := tokens[i+side], tokens[i+2*side]
		if operator.is("=~", "!~") ||
			operator.is("==", "!=") && tokens[i].difference != nil && other.tag != nil && other.value == tokens[i].value {
			return true
		}
	}
	return false
}

// constantList reads the parentheses after an `in`, if they hold only operands.
// It also returns how many tokens that took.
func constantList(tokens []token) (list []any, length int) {
	if !tokens[0].is("(") {
		return nil, 0
	}
	if tokens[1].tag != nil && tokens[2].is(")") {
		return valueList(*tokens[1].tag), 3
	}
	for i := 1; tokens[i].value != nil && tokens[i].difference == nil; i += 2 {
		list = append(list, tokens[i].value)
		if tokens[i+1].is(")") {
			return list, i + 2
		}
		if !tokens[i+1].is(",") {
			break
		}
	}
	return nil, 0
}

// checkSyntax makes sure that operands and operators alternate, and that parentheses pair.
func checkSyntax(tokens []token) error {
	depth, wantOperand := 0, true
	for _, t := range tokens {
		switch {
		case wantOperand && t.is("("):
			depth++
			if depth > maxNesting {
				return fmt.Errorf("parentheses nest deeper than the limit of %d", maxNesting)
			}
		case wantOperand && t.is("!", "-", "~"):
		case wantOperand && t.value == nil:
			return fmt.Errorf("a value is missing before %s", t.text)
		case wantOperand:
			wantOperand = false
		case t.tag != nil:
			return fmt.Errorf("an operator is missing before %q; a plain tag is always a value, and only a {{= }} tag can supply an operator",
				expression.Excerpt(t.text))
		case t.value != nil || t.is("(", "!", "~"):
			return fmt.Errorf("an operator is missing before %q; put text with spaces in quotes", expression.Excerpt(t.text))
		case t.is(")"):
			depth--
			if depth < 0 {
				return errors.New("a ) has no (")
			}
		default:
			wantOperand = true
		}
	}
	switch {
	case wantOperand:
		return errors.New("a value is missing at the end")
	case depth > 0:
		return errors.New("a ( is never closed")
	}
	return nil
}

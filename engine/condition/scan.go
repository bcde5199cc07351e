package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/stile-workflows/stile/engine/expression"
)

// The limits of a when. The values of plain tags count towards neither.
const (
	maxWhenBytes  = 1 << 20
	maxWhenTokens = 10_000
)

// token is an operator or an operand.
type token struct {
	// text is the operator, or the operand without its quotes.
	text string
	// value is a bool, a float64 or a string, and nil for an operator.
	value any
	// tag is the whole content of an operand that is a plain tag alone.
	tag *string
	// difference spells out a word such as 5-1 as numbers and hyphens.
	difference []token
}

func (t token) is(operators ...string) bool {
	return t.value == nil && slices.Contains(operators, t.text)
}

// operators has the longer ones first.
var operators = strings.Fields("== != >= <= =~ !~ && || ?? ** >> << > < ? : + - * / % & | ^ ! ~ , ( )")

// scanner reads a condition in which each plain tag takes the place of one
// character: the rune -1-i stands for values[i].
type scanner struct {
	rest   []rune
	values []string
}

func scan(pieces []expression.Piece) ([]token, error) {
	var s scanner
	size := 0
	for _, piece := range pieces {
		if piece.Kind == expression.PlainTag && len(pieces) > 1 {
			s.values = append(s.values, piece.Text)
			s.rest = append(s.rest, rune(-len(s.values)))
		} else if size += len(piece.Text); size <= maxWhenBytes {
			s.rest = append(s.rest, []rune(piece.Text)...)
		} else {
			return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxWhenBytes)
		}
	}
	var tokens []token
	for count := 0; len(s.rest) > 0; {
		if unicode.IsSpace(s.rest[0]) {
			s.rest = s.rest[1:]
			continue
		}
		afterOperand := len(tokens) > 0 && (tokens[len(tokens)-1].value != nil || tokens[len(tokens)-1].is(")"))
		next, length, err := s.token(afterOperand)
		if err != nil {
			return nil, err
		}
		count += 1 + len(next.difference)
		if count > maxWhenTokens {
			return nil, fmt.Errorf("it has more than the limit of %d operands and operators", maxWhenTokens)
		}
		tokens, s.rest = append(tokens, next), s.rest[length:]
	}
	return tokens, nil
}

func (s *scanner) token(afterOperand bool) (t token, length int, err error) {
	switch first := s.rest[0]; {
	case isOpener(first):
		return s.quoted()
	case inWord(first):
		word := s.rest[:s.wordLength()]
		if afterOperand && (slices.Equal(word, []rune("in")) || slices.Equal(word, []rune("IN"))) {
			return token{text: "in"}, len(word), nil
		}
		return s.word(word), len(word), nil
	}
	ahead := string(s.rest[:min(2, len(s.rest))])
	for _, operator := range operators {
		if strings.HasPrefix(ahead, operator) {
			return token{text: operator}, len(operator), nil
		}
	}
	switch {
	case ahead == "{{":
		err = errors.New("it holds a tag that names no variable; check its spelling")
	case s.rest[0] == '=':
		err = errors.New("= is not an operator; compare with ==")
	default:
		err = fmt.Errorf("%q is not an operator; put text in quotes", s.rest[0])
	}
	return token{}, 0, err
}

// quoted reads text in quotes or, as govaluate allows, in square brackets.
func (s *scanner) quoted() (token, int, error) {
	for i := 1; i < len(s.rest); i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case closerOf(s.rest[0]):
			return quotedOperand(s.rest[0], s.spell(s.rest[1:i], func(value string) string { return value })), i + 1, nil
		}
	}
	return token{}, 0, fmt.Errorf("a %c is never closed", s.rest[0])
}

func inWord(r rune) bool { return r < 0 || r == '.' || isAlphanumeric(r) }

// wordLength takes in the hyphens inside a word, but not those at its end.
func (s *scanner) wordLength() (length int) {
	for i := 0; i < len(s.rest); i++ {
		switch r := s.rest[i]; {
		case r == '\\' && i+1 < len(s.rest):
			i++
			length = i + 1
		case inWord(r):
			length = i + 1
		case r != '-':
			return length
		}
	}
	return length
}

func (s *scanner) word(word []rune) token {
	text := s.spell(word, strings.TrimSpace)
	if len(word) == 1 && word[0] < 0 {
		t := valueOperand(text)
		t.tag = &text
		return t
	}
	t := bareOperand(text)
	if slices.Contains(word, '-') {
		t.difference = s.difference(word)
	}
	return t
}

// difference returns nil unless the author's hyphens have only numbers between them.
func (s *scanner) difference(word []rune) []token {
	var tokens []token
	for len(word) > 0 {
		end := slices.Index(word, '-')
		if end == 0 {
			tokens, word = append(tokens, token{text: "-"}), word[1:]
			continue
		}
		if end < 0 {
			end = len(word)
		}
		operand := bareOperand(s.spell(word[:end], strings.TrimSpace))
		if _, ok := operand.value.(float64); !ok {
			return nil
		}
		tokens, word = append(tokens, operand), word[end:]
	}
	return tokens
}

// spell resolves the author's backslashes, and puts in the tags' values.
func (s *scanner) spell(runes []rune, tidy func(string) string) string {
	var text strings.Builder
	for i := 0; i < len(runes); i++ {
		if runes[i] == '\\' && i+1 < len(runes) {
			i++
		}
		if r := runes[i]; r < 0 {
			text.WriteString(tidy(s.values[-1-r]))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

package jinja

import "regexp"

var pythonLiteral = regexp.MustCompile(`^(?:True|False|None|0[xXoObB]\w+|0\.\d+|0\b|[1-9]\d*(?:\.\d+)?|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\[({]-?|[,:]\s*-?|^-|[\])}\s])+$`)

// Literal reads a value that is spelled as in Python, such as 8080, True or ['a', 'b'].
func Literal(text string) (Value, bool) {
	if !pythonLiteral.MatchString(text) || len(text) > 1 && text[0] == '0' && digitsPattern.MatchString(text[1:]) {
		return nil, false
	}
	value, err := guard(func() Value {
		scope := &Scope{Session: &Session{}, Find: func(string) (Value, bool, bool) { return nil, false, false }}
		return scope.settle(must((&parser{source: text}).loneExpression()).eval(&frame{Scope: scope}))
	})
	return value, err == nil
}

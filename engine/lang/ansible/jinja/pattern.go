package jinja

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// pattern is a regular expression in Python's syntax.
//
// Go's regexp has no look-arounds or back-references, and the libraries that have them bound
// a match by the clock. So Go's parser compiles each of those as a group with a special name,
// and a matcher of our own, which is charged for its steps, gives such a group its meaning.
type pattern struct {
	program *syntax.Prog
	// kinds has, for each group of the program, its kind or nothing.
	kinds []string
	// groups gives the program's number for each of the author's groups, and names their names.
	groups []int
	names  []string
}

// The kinds of special group. A back-reference is refersTo and then a name or a number.
const (
	special     = "stile__"
	ahead       = "ahead"
	notAhead    = "not_ahead"
	behind      = "behind"
	notBehind   = "not_behind"
	refersTo    = "refers_to_"
	wordLetters = `\pL\pN_`
)

var (
	patternPiece = regexp.MustCompile(`(?s)\[\^?\]?(?:[^\]\\]|\\.)*\]|\\[1-9]|\\.|\(\?P=\w+\)|\(\?<?[=!]|\{,|\$`)
	escapedPiece = regexp.MustCompile(`(?s)\\.|\[`)
	// inGoSyntax has the pieces that Go spells another way. Python's $ also fits before a last line feed.
	inGoSyntax = map[string]string{
		`(?=`: specialGroup(ahead), `(?!`: specialGroup(notAhead), `(?<=`: specialGroup(behind), `(?<!`: specialGroup(notBehind),
		`\w`: "[" + wordLetters + "]", `\W`: "[^" + wordLetters + "]", `\Z`: `\z`, `{,`: `{0,`,
		`$`: `(?:$|` + specialGroup(ahead) + `\n\z))`,
	}
	inGoClass = map[string]string{`\w`: wordLetters, `[`: `\[`}
)

func specialGroup(kind string) string { return "(?P<" + special + kind + ">" }

func translatePiece(piece string) string {
	switch {
	case inGoSyntax[piece] != "":
		return inGoSyntax[piece]
	case piece[0] == '[':
		return "[" + escapedPiece.ReplaceAllStringFunc(piece[1:], func(inner string) string {
			if translated, ok := inGoClass[inner]; ok {
				return translated
			}
			return inner
		})
	case piece[0] == '(', '1' <= piece[1] && piece[1] <= '9':
		return specialGroup(refersTo+strings.TrimSuffix(strings.TrimPrefix(piece[1:], "?P="), ")")) + ")"
	}
	return piece
}

func compilePattern(source string) (*pattern, error) {
	tree, err := syntax.Parse(patternPiece.ReplaceAllStringFunc(source, translatePiece), syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("the pattern is not valid: %s", fault.Code)
	}
	p := &pattern{}
	for i, name := range tree.CapNames() {
		kind, isSpecial := strings.CutPrefix(name, special)
		if !isSpecial {
			kind, p.groups, p.names = "", append(p.groups, i), append(p.names, name)
		}
		p.kinds = append(p.kinds, kind)
	}
	p.program, err = syntax.Compile(tree.Simplify())
	return p, err
}

// group finds one of the author's groups by its name or its number.
func (p *pattern) group(name string) int {
	i, err := strconv.Atoi(name)
	if err != nil {
		i = slices.Index(p.names, name)
	}
	if name == "" || i < 0 || i >= len(p.groups) {
		failf("the pattern has no group %s", name)
	}
	return p.groups[i]
}

// ends reports whether an instruction is the end of a group. Group 0 is the whole.
func (p *pattern) ends(pc, group int) bool {
	inst := &p.program.Inst[pc]
	return inst.Op == syntax.InstMatch || inst.Op == syntax.InstCapture && int(inst.Arg) == 2*group+1
}

func (p *pattern) refersBack() bool {
	return slices.ContainsFunc(p.kinds, func(kind string) bool { return strings.HasPrefix(kind, refersTo) })
}

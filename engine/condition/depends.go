// Package condition evaluates a step's `when` and a task's `depends`.
//
// It is not promised to other modules: use package engine.
package condition

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/expression"
)

// maxNesting bounds the parentheses of a condition.
const maxNesting = 100

// Result is what a depends can ask of a task.
type Result string

// The results, as they are written after a task's name.
const (
	Succeeded    Result = "Succeeded"
	Failed       Result = "Failed"
	Errored      Result = "Errored"
	Skipped      Result = "Skipped"
	Omitted      Result = "Omitted"
	Daemoned     Result = "Daemoned"
	AnySucceeded Result = "AnySucceeded"
	AllFailed    Result = "AllFailed"
	Running      Result = "Running"
)

var results = []Result{Succeeded, Failed, Errored, Skipped, Omitted, Daemoned, AnySucceeded, AllFailed, Running}

// Depends is a parsed condition on other tasks. It never changes.
type Depends struct {
	root  term
	tasks []string
	asked map[question]bool
}

// question is an operand. A bare task has no result.
type question struct {
	task   string
	result Result
}

// term is a question, or else a list of terms of which all or any must hold.
type term struct {
	question
	terms   []term
	either  bool
	negated bool
}

// ParseDepends reads tasks and task.Result joined by &&, ||, ! and
// parentheses. An empty text always holds.
func ParseDepends(text string) (*Depends, error) {
	p := dependsParser{text: text, asked: map[question]bool{}}
	if strings.TrimSpace(text) == "" {
		return &Depends{}, nil
	}
	root, err := p.or(0)
	if err != nil {
		return nil, err
	}
	p.skipSpace()
	if p.at < len(text) {
		return nil, p.expected("&& or ||")
	}
	tasks := map[string]bool{}
	for q := range p.asked {
		tasks[q.task] = true
	}
	return &Depends{root: root, tasks: slices.Sorted(maps.Keys(tasks)), asked: p.asked}, nil
}

// Dependencies names the tasks in a depends expression of a compiled program, sorted.
func Dependencies(text string) []string {
	depends, err := ParseDepends(text)
	if err != nil {
		return nil
	}
	return depends.Tasks()
}

// Tasks lists the tasks named, sorted and distinct. The caller must not change the list.
func (d *Depends) Tasks() []string { return d.tasks }

// Asks reports whether the text says task.Result.
func (d *Depends) Asks(task string, result Result) bool { return d.asked[question{task, result}] }

// Holds evaluates the condition. A bare task means Succeeded, Skipped or Daemoned.
func (d *Depends) Holds(is func(task string, result Result) bool) bool { return d.root.holds(is) }

func (t *term) holds(is func(string, Result) bool) bool {
	switch {
	case t.result != "":
		return is(t.task, t.result) != t.negated
	case t.task != "":
		return (is(t.task, Succeeded) || is(t.task, Skipped) || is(t.task, Daemoned)) != t.negated
	}
	for i := range t.terms {
		if t.terms[i].holds(is) == t.either {
			return t.either != t.negated
		}
	}
	return t.either == t.negated
}

// May reports whether the condition can come out as wanted, given whether each
// operand can. A bare task has no result. Operands are taken to be independent.
func (d *Depends) May(wanted bool, may func(task string, result Result, wanted bool) bool) bool {
	return d.root.may(wanted, may)
}

func (t *term) may(wanted bool, may func(string, Result, bool) bool) bool {
	wanted = wanted != t.negated
	if t.task != "" {
		return may(t.task, t.result, wanted)
	}
	oneDecides := t.either == wanted
	for i := range t.terms {
		if t.terms[i].may(wanted, may) == oneDecides {
			return oneDecides
		}
	}
	return !oneDecides
}

type dependsParser struct {
	text  string
	at    int
	asked map[question]bool
}

func (p *dependsParser) or(depth int) (term, error) {
	return p.list("||", func() (term, error) {
		return p.list("&&", func() (term, error) { return p.operand(depth) })
	})
}

func (p *dependsParser) list(operator string, next func() (term, error)) (term, error) {
	list := term{either: operator == "||"}
	for more := true; more; more = p.accept(operator) {
		t, err := next()
		if err != nil {
			return term{}, err
		}
		list.terms = append(list.terms, t)
	}
	if len(list.terms) == 1 {
		return list.terms[0], nil
	}
	return list, nil
}

func (p *dependsParser) operand(depth int) (t term, err error) {
	negated := false
	for p.accept("!") {
		negated = !negated
	}
	switch {
	case !p.accept("("):
		t.question, err = p.question()
	case depth == maxNesting:
		err = p.errorf("parentheses nest deeper than the limit of %d", maxNesting)
	default:
		t, err = p.or(depth + 1)
		if err == nil && !p.accept(")") {
			err = p.expected("&&, || or )")
		}
	}
	t.negated = t.negated != negated
	return t, err
}

func (p *dependsParser) question() (question, error) {
	q := question{task: p.word()}
	if q.task == "" {
		return q, p.expected("the name of a task")
	}
	p.at += len(q.task)
	if strings.HasPrefix(p.text[p.at:], ".") {
		p.at++
		q.result = Result(p.word())
		if !slices.Contains(results, q.result) {
			return q, p.expected(fmt.Sprintf("one of the results %v", results))
		}
		p.at += len(q.result)
	}
	p.asked[q] = true
	return q, nil
}

// word returns the name that comes next, without consuming it.
func (p *dependsParser) word() string {
	rest := p.text[p.at:]
	after := strings.TrimLeftFunc(rest, func(r rune) bool { return isAlphanumeric(r) || r == '-' })
	return rest[:len(rest)-len(after)]
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func (p *dependsParser) skipSpace() {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace))
}

func (p *dependsParser) accept(symbol string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.text[p.at:], symbol)
	if found {
		p.at += len(symbol)
	}
	return found
}

func (p *dependsParser) expected(what string) error {
	if p.at == len(p.text) {
		return p.errorf("expected %s, but the text ends", what)
	}
	return p.errorf("expected %s, but found %q", what, expression.Excerpt(p.text[p.at:]))
}

func (p *dependsParser) errorf(format string, arguments ...any) error {
	return fmt.Errorf("depends, column %d: %s", utf8.RuneCountInString(p.text[:p.at])+1, fmt.Sprintf(format, arguments...))
}

package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/stile-workflows/stile/engine/model"
)

const (
	// maxProblems bounds the errors of a report, and apart from them its warnings.
	maxProblems     = 500
	maxExcerptRunes = 240
	maxMessageRunes = 1000
)

// Report collects problems. Its zero value is empty and ready to use.
type Report struct {
	// Unreached is set while reading what will never run. What would fail there is then only a warning.
	Unreached bool
	// UnknownFieldAdvice ends the error for an unknown field that resembles no known one.
	UnknownFieldAdvice string

	problems         map[model.Problem]bool
	errors, warnings int
	ignored          map[string]*ignoredFields // by file
}

type ignoredFields struct {
	first *Node
	names map[string]bool
}

// Errorf reports an error at a node, which may be nil.
func (r *Report) Errorf(at *Node, format string, args ...any) {
	r.Add(problemAt(at, false, fmt.Sprintf(format, args...)))
}

// Warnf reports a warning at a node, which may be nil.
func (r *Report) Warnf(at *Node, format string, args ...any) {
	r.Add(problemAt(at, true, fmt.Sprintf(format, args...)))
}

// ErrorIfReachedf reports what would fail a run only once it got there.
func (r *Report) ErrorIfReachedf(at *Node, format string, args ...any) {
	r.Add(problemAt(at, r.Unreached, fmt.Sprintf(format, args...)))
}

// Refuse reports something that is valid but cannot be honoured, and what to do instead.
func (r *Report) Refuse(at *Node, what, instead string) {
	r.ErrorIfReachedf(at, "%s is not supported; %s", what, instead)
}

// Ignore notes a field that has no effect. All those of a file share one warning.
func (r *Report) Ignore(key *Node) {
	if r.ignored == nil {
		r.ignored = map[string]*ignoredFields{}
	}
	fields := r.ignored[key.source.name]
	if fields == nil {
		fields = &ignoredFields{first: key, names: map[string]bool{}}
		r.ignored[key.source.name] = fields
	}
	fields.names[key.Text] = true
	if cmp.Or(key.line-fields.first.line, key.column-fields.first.column) < 0 {
		fields.first = key
	}
}

// Add takes in problems that were found elsewhere.
func (r *Report) Add(problems ...model.Problem) {
	if r.problems == nil {
		r.problems = map[model.Problem]bool{}
	}
	for _, problem := range problems {
		count := &r.errors
		if problem.Warning {
			count = &r.warnings
		}
		if r.problems[problem] {
			continue
		}
		*count++
		if *count <= maxProblems {
			r.problems[problem] = true
		}
	}
}

// Failed reports whether there is an error.
func (r *Report) Failed() bool { return r.errors > 0 }

// Problems returns each problem once, in the order of their places.
func (r *Report) Problems() []model.Problem {
	var problems []model.Problem
	for problem := range r.problems {
		asError := problem
		asError.Warning = false
		if !problem.Warning || !r.problems[asError] {
			problems = append(problems, problem)
		}
	}
	for _, fields := range r.ignored {
		names := strings.Join(slices.Sorted(maps.Keys(fields.names)), ", ")
		problems = append(problems, problemAt(fields.first, true, "these fields have no effect here and are ignored: "+names))
	}
	slices.SortFunc(problems, func(a, b model.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.String(), b.String()))
	})
	if r.errors > maxProblems {
		problems = append(problems, model.Problem{Message: fmt.Sprintf("only the first %d errors are shown", maxProblems)})
	}
	if r.warnings > maxProblems {
		problems = append(problems, model.Problem{Warning: true, Message: fmt.Sprintf("only the first %d warnings are shown", maxProblems)})
	}
	return problems
}

func problemAt(at *Node, warning bool, message string) model.Problem {
	problem := model.Problem{Warning: warning, Message: printable(message, maxMessageRunes)}
	if at != nil {
		problem.File, problem.Line, problem.Column = at.source.name, at.line, at.column
		problem.Excerpt = printable(at.source.line(at.line), maxExcerptRunes)
	}
	return problem
}

// printable cuts a text to size, and blanks what a terminal would act on.
func printable(text string, limit int) string {
	var kept strings.Builder
	for _, r := range text {
		limit--
		if limit < 0 {
			return kept.String() + "…"
		}
		if unicode.IsControl(r) {
			r = ' '
		}
		kept.WriteRune(r)
	}
	return kept.String()
}

// AddIfReached takes in another report, whose errors would fail a run only once it got there.
func (r *Report) AddIfReached(other *Report) {
	for problem := range other.problems {
		problem.Warning = problem.Warning || r.Unreached
		r.Add(problem)
	}
	for _, fields := range other.ignored {
		r.Ignore(fields.first)
		maps.Copy(r.ignored[fields.first.source.name].names, fields.names)
	}
}

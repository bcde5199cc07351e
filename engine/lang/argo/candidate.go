package argo

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// A call whose name holds tags has candidates: the templates that the name can become.

func (c *compiler) checkCandidates(target callee, at *document.Node) callee {
	if len(target.candidates) == 0 && !c.trial && !c.partial {
		c.report.Warnf(at, "no template has a name that this can become; offer its folder with --templates")
	}
	return target
}

func (c *compiler) libraryCandidates(ref *syntax.TemplateRef) []*definition {
	var found []*definition
	for _, m := range c.library.matching(kindOf(ref.WorkflowTemplateRef), ref.Name.Value) {
		// Which document is meant is not known yet, so the faults of one must not stop the run.
		if trial := c.fork(); c.units[m] != nil || trial.libraryUnit(m) != nil && !trial.report.Failed() {
			found = append(found, c.candidates(c.libraryUnit(m), ref.Template)...)
		}
	}
	return found
}

// candidates defines the templates that a name with tags can become, except a library's broken ones.
func (c *compiler) candidates(u *unit, name document.Text) []*definition {
	if c.trial {
		return nil
	}
	var found []*definition
	matches := matcher(name.Value)
	for _, candidate := range u.names {
		if !matches(candidate) {
			continue
		}
		if fault, broken := c.try(u, candidate); broken {
			c.warnOfCandidate(name.At, u.from.name+"/"+candidate, fault)
		} else {
			found = append(found, c.define(u, candidate))
		}
	}
	return found
}

// warnOfCandidate tells of the first template that a call cannot reach. A name that is one tag may match a whole library.
func (c *compiler) warnOfCandidate(at *document.Node, name string, fault model.Problem) {
	if !c.warned[at] {
		c.warned[at] = true
		c.report.Warnf(at, "templates with errors cannot be called from here, such as %s (%s)", name, fault)
	}
}

// try compiles a library's template on the side, and returns its first error.
func (c *compiler) try(u *unit, name string) (fault model.Problem, broken bool) {
	if u.prefix == "" || u.defined[name] != nil {
		return fault, false
	}
	problems, tried := c.trials[u.prefix+name]
	if !tried {
		trial := c.fork()
		trial.define(trial.libraryUnit(u.from), name)
		trial.compilePending()
		problems = trial.errors()
		c.trials[u.prefix+name] = problems
	}
	return cmp.Or(problems...), len(problems) > 0
}

// fork returns a compiler for the same run whose work leaves no trace.
func (c *compiler) fork() *compiler {
	trial := newCompiler(c.library, &document.Report{})
	trial.trial, trial.partial = true, c.partial
	trial.run, trial.globals, trial.constants = c.run, c.globals, c.constants
	trial.defaultsBytes = c.defaultsBytes
	return trial
}

func (c *compiler) errors() []model.Problem {
	return slices.DeleteFunc(c.report.Problems(), func(p model.Problem) bool { return p.Warning })
}

// matcher returns a test for the names that a text can be once its tags are filled.
func matcher(text string) func(name string) bool {
	if !hasTags(text) {
		return func(name string) bool { return name == text }
	}
	pattern := ""
	for _, piece := range expression.Split(strings.ToValidUTF8(text, "")) {
		if piece.Kind == expression.Literal {
			pattern += regexp.QuoteMeta(piece.Text)
		} else {
			pattern += ".*"
		}
	}
	compiled, err := regexp.Compile("^" + pattern + "$")
	return func(name string) bool { return err == nil && compiled.MatchString(name) }
}

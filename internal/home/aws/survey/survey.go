// Package survey finds out, with no account, which workflows a stack would admit and which properties they need.
package survey

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
)

// Survey judges files one after another.
type Survey struct {
	// stack is nil for one that has Fargate and whatever properties a file needs.
	stack    *stack.Settings
	summary  Summary
	blockers map[string]int
	accounts map[string]bool
}

// Summary is the outcome of a survey.
type Summary struct {
	// Files counts those that hold a workflow or an error, and Admitted those of them that would run.
	Files    int `json:"files"`
	Admitted int `json:"admitted"`
	// Blockers has the commonest first.
	Blockers []Blocker `json:"blockers"`
	// Properties are what the files need or, for a given stack, what it lacks.
	Properties stack.Properties `json:"properties"`
	// ServiceAccounts would get the default role.
	ServiceAccounts []string `json:"serviceAccounts"`
}

// Blocker is a cause for which files would be refused.
type Blocker struct {
	Cause string `json:"cause"`
	Files int    `json:"files"`
}

// New starts a survey for a stack or, with nil, for one that is still to be deployed.
func New(given *stack.Settings) *Survey {
	return &Survey{stack: given, blockers: map[string]int{}, accounts: map[string]bool{}}
}

// OfGivenStack reports whether the survey is for a stack that has its properties.
func (s *Survey) OfGivenStack() bool { return s.stack != nil }

// Add takes what linting a file gave, and returns the stack's own problems with it.
func (s *Survey) Add(linted []model.Problem, documents []argo.Linted) (problems []model.Problem) {
	causes := map[string]bool{}
	for _, problem := range linted {
		if !problem.Warning {
			causes[causeOf(problem)] = true
		}
	}
	if len(causes)+len(documents) == 0 {
		return nil
	}
	for _, document := range documents {
		for _, finding := range s.review(document.Program) {
			problem := cmp.Or(document.Places[finding.Template], document.Places[""])
			said := finding.Problem()
			problem.Message, problem.Warning = said.Message, said.Warning
			problems = append(problems, problem)
			if finding.Kind == stack.Refusal {
				causes[finding.Cause] = true
			}
			if finding.ServiceAccount != "" {
				s.accounts[finding.ServiceAccount] = true
			}
		}
	}
	s.summary.Files++
	if len(causes) == 0 {
		s.summary.Admitted++
	}
	for cause := range causes {
		s.blockers[cause]++
	}
	return problems
}

// review returns the refusals and notices that remain for a program, and notes the properties that it needs.
func (s *Survey) review(program *model.Program) (findings []stack.Finding) {
	settings := s.stack
	if settings == nil {
		settings = s.stackFor(program)
	}
	guesses := newGuesser(program)
	for _, finding := range settings.Review(program) {
		if finding.Kind == stack.Deferred {
			findings = append(findings, s.guess(guesses, finding)...)
			continue
		}
		s.summary.Properties.Add(finding.Need)
		findings = append(findings, finding)
	}
	return findings
}

// stackFor returns the stack that meets all of a program's needs that can be met.
func (s *Survey) stackFor(program *model.Program) *stack.Settings {
	properties := stack.Properties{Fargate: &stack.FargateProperties{}}
	for _, finding := range properties.Settings().Review(program) {
		if finding.Kind != stack.Deferred {
			properties.Add(finding.Need)
			s.summary.Properties.Add(finding.Need)
		}
	}
	return properties.Settings()
}

// guess judges a name that has tags by the values that the file gives them. Those may change, so it refuses nothing.
func (s *Survey) guess(guesses *guesser, deferred stack.Finding) (notices []stack.Finding) {
	notify := func(format string, args ...any) {
		deferred.Kind, deferred.Message = stack.Notice, fmt.Sprintf(format, args...)
		notices = append(notices, deferred)
	}
	need := deferred.Need
	for _, value := range guesses.values(deferred.Template, deferred.Need.Value) {
		need.Value = value
		switch {
		case s.stack != nil && s.stack.Meets(need):
		case !need.Valid():
			notify("only a run can tell what %s is; see that the stack's %s allow it", deferred.Need.Value, need.Property)
		case s.stack != nil:
			notify("%s can be %s, which the stack's %s do not allow; such a step would end as Error", deferred.Need.Value, value, need.Property)
			s.summary.Properties.Add(need)
		default:
			s.summary.Properties.Add(anyVersion(need, deferred.Need.Value))
		}
	}
	return notices
}

// taggedVersion matches an image whose repository is written out, and whose version has tags.
var taggedVersion = regexp.MustCompile(`^([^{]*/)?[^{/:]+:`)

// anyVersion allows every version of an image whose version is a parameter, since that is there to be changed.
func anyVersion(need stack.Need, written string) stack.Need {
	repository := taggedVersion.FindString(written)
	if need.Property == stack.FargateImages && repository != "" && !strings.Contains(written[len(repository):], "/") {
		need.Value = repository + "*"
	}
	return need
}

// Summary returns the outcome so far.
func (s *Survey) Summary() Summary {
	summary := s.summary
	summary.ServiceAccounts = append([]string{}, slices.Sorted(maps.Keys(s.accounts))...)
	summary.Blockers = []Blocker{}
	for cause, files := range s.blockers {
		summary.Blockers = append(summary.Blockers, Blocker{cause, files})
	}
	slices.SortFunc(summary.Blockers, func(a, b Blocker) int { return cmp.Or(b.Files-a.Files, cmp.Compare(a.Cause, b.Cause)) })
	return summary
}

var quoted = regexp.MustCompile(`"[^"]*"|\{\{.*\}\}`)

// causeOf is an error's message without its advice and the names in it.
func causeOf(problem model.Problem) string {
	cause, _, _ := strings.Cut(quoted.ReplaceAllString(problem.Message, "…"), ";")
	return cause
}

package tester

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/model/suite"
)

func (t *trial) judge() {
	run := &step{node: t.state.Nodes[model.WorkflowNode]}
	for _, check := range t.Checks {
		if difference := t.compare(check, run); difference != "" {
			_ = t.fail(check.At, "the run's %s", difference)
		}
	}
	for _, expectation := range t.Steps {
		t.judgeSteps(expectation)
	}
	t.judgeOrder()
}

// find returns the steps that a selector picks, and fails if there is none.
func (t *trial) find(selector suite.Selector) []*step {
	found := t.steps.selected(selector)
	if len(found) == 0 {
		_ = t.fail(selector.At, "the run has nothing with %s; its steps are %s", selector, t.steps.paths(func(*step) bool { return true }))
	}
	return found
}

func (t *trial) judgeSteps(e suite.Expectation) {
	var found []*step
	if e.Count == nil {
		found = t.find(e.Selector)
	} else if found = t.steps.selected(e.Selector); len(found) != *e.Count {
		_ = t.fail(e.At, "the count of %s differs\n  want: %d\n  got:  %d (%s)", e, *e.Count, len(found),
			t.steps.paths(func(st *step) bool { return t.steps.fits(st, e.Selector) }))
	} else if len(found) == 0 && !isWritten(t.state.Submission.Program, e.Selector) {
		_ = t.fail(e.At, "the workflow has nothing with %s, so this could never fail", e)
	}
	for _, check := range e.Checks {
		var first string
		differing := 0
		for _, st := range found {
			if difference := t.compare(check, st); difference != "" {
				differing++
				if differing == 1 {
					first = fmt.Sprintf("%s: %s", st, difference)
				}
			}
		}
		if differing > 1 {
			first += fmt.Sprintf("\n  %d of the %d steps differ; this is the first", differing, len(found))
		}
		if differing > 0 {
			_ = t.fail(check.At, "%s", first)
		}
	}
}

// judgeOrder passes over the steps that did not run, but each entry needs one that did.
func (t *trial) judgeOrder() {
	var lastToEnd *step
	for _, selector := range t.Order {
		var first, last *step
		found := t.find(selector)
		for _, st := range found {
			if st.startedIn == 0 {
				continue
			}
			if first == nil || st.startedIn < first.startedIn {
				first = st
			}
			if last == nil || st.endedIn > last.endedIn {
				last = st
			}
		}
		switch {
		case first == nil && len(found) > 0:
			_ = t.fail(selector.At, "%s has no place in the order, since it did not run: %s", found[0], found[0].node.Status.Message)
		case first != nil && lastToEnd != nil && first.startedIn < lastToEnd.endedIn:
			_ = t.fail(selector.At, "the order differs: %s started before %s had ended", first, lastToEnd)
		}
		lastToEnd = last
	}
}

// compare returns how a fact differs from what is expected, or "".
func (t *trial) compare(check suite.Check, st *step) string {
	subject := strings.TrimSuffix(string(check.Fact)+"."+check.Key, ".") + " differs"
	differs := func(want, got string) string {
		if check.Operator != suite.Equals {
			want = string(check.Operator) + " " + want
		}
		return fmt.Sprintf("%s\n  want: %s\n  got:  %s", subject, want, got)
	}
	if check.Fact == suite.Elapsed || check.Fact == suite.StartedAt {
		switch got, started := t.timeOf(check.Fact, st); {
		case !started:
			return differs(check.Text, "nothing, since it never started")
		case !holdsForTime(check.Match, got):
			return differs(check.Text, written(got))
		}
		return ""
	}
	switch got, err := t.factOf(check, st); {
	case err != nil:
		return differs(shown(check.Text), "nothing: "+err.Error())
	case holds(check.Match, got):
		return ""
	case check.Fact == suite.Phase || check.Fact == suite.Reason:
		return differs(check.Text, strings.TrimSuffix(got+" ("+st.node.Status.Message+")", " ()"))
	case check.Operator == suite.JSON && json.Valid([]byte(got)) && len(got)+len(check.Text) > longJSON:
		return subject + "\n" + lineDiff(indented(check.Text), indented(got))
	case check.Operator == suite.JSON:
		return differs(check.Text, got)
	case check.Operator == suite.Equals && strings.Contains(strings.TrimSpace(got+check.Text), "\n"):
		return subject + "\n" + lineDiff(check.Text, got)
	default:
		return differs(shown(check.Text), shown(got))
	}
}

// longJSON is the size from which two values are easier to tell apart line by line.
const longJSON = 160

func holds(match suite.Match, got string) bool {
	switch match.Operator {
	case suite.Contains:
		return strings.Contains(got, match.Text)
	case suite.Matches:
		return match.Pattern.MatchString(got)
	case suite.JSON:
		return json.Valid([]byte(got)) && reflect.DeepEqual(parsed(got), parsed(match.Text))
	default:
		return got == match.Text
	}
}

func holdsForTime(match suite.Match, got time.Duration) bool {
	switch match.Operator {
	case suite.AtLeast:
		return got >= match.Duration
	case suite.AtMost:
		return got <= match.Duration
	default:
		return got == match.Duration
	}
}

// parsed reads valid JSON. Numbers stay as they are spelled, so that two large ids never round to one.
func parsed(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func indented(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(parsed(text)) // it was just decoded
	return out.String()
}

func lineDiff(want, got string) string {
	_, hunks, _ := strings.Cut(string(diff.Diff("want", []byte(want), "got", []byte(got))), "\n")
	return "  " + strings.ReplaceAll(strings.TrimSuffix(hunks, "\n"), "\n", "\n  ")
}

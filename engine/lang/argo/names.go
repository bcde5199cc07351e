package argo

import (
	"regexp"

	"github.com/stile-workflows/stile/engine/lang/document"
)

// nameRule says what one kind of name may look like.
type nameRule struct {
	pattern *regexp.Regexp
	limit   int
	wording string
}

var (
	stepName      = nameRule{regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9]*$`), 128, "letters, digits and -, and start with a letter or a digit"}
	valueName     = nameRule{regexp.MustCompile(`^[-a-zA-Z0-9_]+$`), 1024, "letters, digits, - and _"}
	documentName  = nameRule{regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9_.]*$`), 63, "letters, digits, -, _ and dots, and start with a letter or a digit"}
	containerName = nameRule{valueName.pattern, 128, valueName.wording}
	metricName    = nameRule{regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`), 1024, "letters, digits and _, and not start with a digit"}
)

func (c *compiler) checkName(what string, name document.Text, rule nameRule) {
	if c.checkLength(what, name, rule.limit) && !rule.pattern.MatchString(name.Value) {
		c.report.Errorf(name.At, "invalid %s name %q: it may hold only %s", what, name.Value, rule.wording)
	}
}

func (c *compiler) checkLength(what string, name document.Text, limit int) bool {
	if len(name.Value) > limit {
		c.report.Errorf(name.At, "the name of a %s may have at most %d characters, but this has %d", what, limit, len(name.Value))
	}
	return len(name.Value) <= limit
}

// namespace checks the names of a list's entries.
type namespace struct {
	*compiler
	what  string
	rule  nameRule
	taken map[string]bool
	// fill checks the tags of a name, where names may hold any.
	fill func(document.Text) string
}

func (c *compiler) namespace(what string, rule nameRule) namespace {
	return namespace{compiler: c, what: what, rule: rule, taken: map[string]bool{}}
}

// taggedNamespace is for names that may hold tags.
func (s scope) taggedNamespace(what string, rule nameRule) namespace {
	names := s.namespace(what, rule)
	names.fill = s.text
	return names
}

// declare reports whether the entry has a name of its own.
func (n namespace) declare(name document.Text, entry *document.Node) bool {
	switch {
	case name.Value == "":
		if entry.Kind == document.Map || entry.Kind == document.Null {
			n.report.Errorf(entry, "this %s has no name", n.what)
		}
		return false
	case n.taken[name.Value]:
		n.report.Errorf(name.At, "duplicate %s name %q", n.what, name.Value)
		return false
	}
	n.taken[name.Value] = true
	if n.fill != nil && hasTags(name.Value) {
		n.fill(name)
	} else {
		n.checkName(n.what, name, n.rule)
	}
	return true
}

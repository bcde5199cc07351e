package argo

import (
	"cmp"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
)

// unit is the templates of one document, which name each other without a templateRef.
type unit struct {
	// from is the WorkflowTemplate or the ClusterWorkflowTemplate that holds them, if any.
	from *manifest
	// prefix starts their keys in the Program. It is empty for those of the spec that is run.
	prefix  string
	names   []string
	written map[string]document.Deferred[syntax.Template]
	defined map[string]*definition
}

func (c *compiler) newUnit(from *manifest, prefix string, templates []document.Deferred[syntax.Template]) *unit {
	u := &unit{from: from, prefix: prefix, written: map[string]document.Deferred[syntax.Template]{}, defined: map[string]*definition{}}
	names := c.namespace("template", stepName)
	for _, t := range templates {
		name := document.Decode[document.Text](t.At.Get("name"), c.report)
		if names.declare(name, t.At) {
			u.names, u.written[name.Value] = append(u.names, name.Value), t
		} else {
			t.Decode(c.report)
		}
	}
	return u
}

// ownUnit holds the templates of the spec that is run, which are written in home.
func (c *compiler) ownUnit(m, home *manifest) *unit {
	if defaults := c.run.TemplateDefaults; defaults.At != nil {
		defaults.Decode(c.report)
		c.defaultsBytes = len(defaults.At.JSON(&document.Report{}))
	}
	if home == m {
		home = nil
	}
	c.own = c.newUnit(home, "", c.run.Templates)
	return c.own
}

func (c *compiler) libraryUnit(m *manifest) *unit {
	if c.units[m] == nil {
		c.report.Add(m.problems...)
		templates := document.Decode[[]document.Deferred[syntax.Template]](m.root.Get("spec").Get("templates"), c.report)
		c.units[m] = c.newUnit(m, libraryPrefix(m.kind, m.name), templates)
	}
	return c.units[m]
}

func libraryPrefix(kind, name string) string { return kind + ":" + name + ":" }

func kindOf(ref syntax.WorkflowTemplateRef) string {
	if ref.ClusterScope {
		return syntax.KindClusterTemplate
	}
	return syntax.KindTemplate
}

// findTemplates returns the document that a reference names, or reports its absence.
func (c *compiler) findTemplates(ref syntax.WorkflowTemplateRef) *manifest {
	m := c.library.find(kindOf(ref), ref.Name.Value)
	if m == nil && ref.Name.Value != "" {
		c.report.Errorf(ref.Name.At, "%s", c.library.absence(kindOf(ref), ref.Name.Value, c.report))
	}
	return m
}

// callee is the template that a call names.
type callee struct {
	key string
	// definition is nil if the name is wrong or holds tags. In the latter case there are candidates.
	definition *definition
	candidates []*definition
}

func (c callee) inputs() syntax.Arguments {
	if c.definition == nil {
		return syntax.Arguments{}
	}
	return c.definition.Inputs
}

// needsResult reports whether the template itself looks at its result.
func (c callee) needsResult() bool {
	polls := func(d *definition) bool { return d != nil && d.retry != nil && d.retry.Until.Value != "" }
	return polls(c.definition) || slices.ContainsFunc(c.candidates, polls)
}

// resolve finds the template that the call at a place names, and sees that it gets compiled.
func (s scope) resolve(call syntax.Callee, at *document.Node) callee {
	ref := call.TemplateRef
	switch {
	case ref != nil:
		s.require(ref.At, "templateRef", "name", "template")
		key := libraryPrefix(kindOf(ref.WorkflowTemplateRef), ref.Name.Value) + ref.Template.Value
		if hasTags(key) {
			return s.checkCandidates(callee{key: key, candidates: s.libraryCandidates(ref)}, ref.At)
		}
		if m := s.findTemplates(ref.WorkflowTemplateRef); m != nil && ref.Template.Value != "" {
			return s.named(s.libraryUnit(m), ref.Template)
		}
	case hasTags(call.Template.Value):
		return s.checkCandidates(callee{key: s.unit.prefix + call.Template.Value, candidates: s.candidates(s.unit, call.Template)}, call.Template.At)
	case call.Template.Value != "":
		return s.named(s.unit, call.Template)
	default:
		s.require(at, "this call", "template")
	}
	return callee{}
}

func (c *compiler) named(u *unit, name document.Text) callee {
	if _, found := u.written[name.Value]; !found {
		where := ""
		if u.from != nil {
			where = " in " + u.from.kind + " " + u.from.name
		}
		wayOn := cmp.Or(c.report.Suggest(name.Value, slices.Values(u.names)), "; add it under templates, or name one that is there")
		c.report.Errorf(name.At, "the template %q is not defined%s%s", name.Value, where, wayOn)
		return callee{}
	}
	found := c.define(u, name.Value)
	return callee{key: found.key, definition: found}
}

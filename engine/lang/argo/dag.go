package argo

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/condition"
	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
)

func (s scope) newDAG(dag *syntax.DAG) *group {
	g := &group{root: "tasks", byName: map[string]*member{}}
	if len(dag.Tasks) == 0 && dag.At.Kind == document.Map {
		s.report.Errorf(dag.At.Key("tasks"), "a dag needs at least one task")
	}
	names, members := s.namespace("task", stepName), make([]*member, len(dag.Tasks))
	for i := range dag.Tasks {
		members[i] = s.declareMember(g, names, &dag.Tasks[i].Step)
	}
	usesDepends := slices.ContainsFunc(dag.Tasks, func(task syntax.Task) bool { return task.Depends.Value != "" })
	for i, task := range dag.Tasks {
		m := members[i]
		if m.name != "" && '0' <= m.name[0] && m.name[0] <= '9' && (usesDepends || len(task.Dependencies) > 0) {
			s.report.Errorf(m.at, "the name of a task may not start with a digit where depends or dependencies are used")
		}
		if usesDepends {
			s.depends(g, m, task)
		} else {
			s.dependencies(g, m, task)
		}
	}
	order(vertices(members), s.targets(g, dag.Target), s.report)
	slices.SortFunc(members, func(a, b *member) int { return a.rank - b.rank })
	g.stages = [][]*member{members}
	return g
}

func vertices(members []*member) []*vertex {
	return each(members, func(m *member) *vertex { return &m.vertex })
}

// targets returns the tasks that a DAG is run for, if they are known before it runs.
func (s scope) targets(g *group, target document.Text) []*vertex {
	if hasTags(target.Value) {
		return nil
	}
	var targets []*vertex
	for name := range strings.FieldsSeq(target.Value) {
		if m := s.findMember(g, document.Text{Value: name, At: target.At}); m != nil {
			targets = append(targets, &m.vertex)
		}
	}
	return targets
}

func (s scope) findMember(g *group, name document.Text) *member {
	m := g.byName[name.Value]
	if m == nil && name.Given() && !hasTags(name.Value) {
		s.report.Errorf(name.At, "the task %q is not defined%s", name.Value, s.report.Suggest(name.Value, maps.Keys(g.byName)))
	}
	return m
}

// dependencies spells a list of dependencies as a depends.
func (s scope) dependencies(g *group, m *member, task syntax.Task) {
	var terms []string
	for _, name := range task.Dependencies {
		if strings.ContainsAny(name.Value, "&|!") {
			s.report.Refuse(name.At, "a condition in dependencies", "use depends in all tasks of this dag")
			continue
		}
		needed := s.findMember(g, s.constant("dependencies", name))
		if needed == nil {
			continue
		}
		m.needs = append(m.needs, &needed.vertex)
		term := needed.name
		if on := needed.step.ContinueOn; on != nil && (on.Failed || on.Error) {
			if on.Failed {
				term += " || " + needed.name + ".Failed"
			}
			if on.Error {
				term += " || " + needed.name + ".Errored"
			}
			term = "(" + term + ")"
		}
		terms = append(terms, term)
	}
	m.depends = strings.Join(terms, " && ")
}

func (s scope) depends(g *group, m *member, task syntax.Task) {
	s.forbid(task.At, "cannot be used in a dag that uses depends; ask for NAME.Failed or NAME.Errored in depends", "continueOn")
	if len(task.Dependencies) > 0 {
		s.report.Errorf(task.At.Key("dependencies"), "dependencies cannot be used in a dag that uses depends; write depends: %s",
			strings.Join(each(task.Dependencies, valueOf), " && "))
	}
	m.depends = s.constant("depends", task.Depends).Value
	if hasTags(m.depends) {
		return
	}
	parsed, err := condition.ParseDepends(m.depends)
	if err != nil {
		s.report.Errorf(task.Depends.At, "%v", err)
		return
	}
	for _, name := range parsed.Tasks() {
		needed := s.findMember(g, document.Text{Value: name, At: task.Depends.At})
		if needed == nil {
			continue
		}
		m.needs = append(m.needs, &needed.vertex)
		if !needed.step.Loops() && (parsed.Asks(name, condition.AnySucceeded) || parsed.Asks(name, condition.AllFailed)) {
			s.report.Errorf(task.Depends.At, "AnySucceeded and AllFailed look at the items of a loop, but the task %q is no loop", name)
		}
	}
}

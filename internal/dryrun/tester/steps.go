package tester

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/model/suite"
)

// step is a call, an item or a handler, over all of its attempts. If a group
// above it is retried, node is that of the latest try.
type step struct {
	node *model.Node
	// path is like "deploy(2:web-3).rescue", and plain like "deploy.rescue". The entry point's are empty.
	path, plain string
	// items are the labels of the items that it is, or is in.
	items []string

	attempts int
	// task is that of its latest attempt, if it is a leaf.
	task *model.Task
	// startedIn and endedIn number passes.
	startedIn, endedIn int
}

func (s *step) String() string {
	if s.path == "" {
		return "the entry point"
	}
	return s.path
}

type steps struct {
	state  *model.State
	all    []*step
	byPath map[string]*step
	// ofNode has, for each node, the step that it is or is a part of.
	ofNode []*step
}

// note takes in a node that a pass created or changed.
func (s *steps) note(n *model.Node, pass int) {
	if int(n.ID) == len(s.ofNode) {
		s.ofNode = append(s.ofNode, s.place(n))
	}
	if st := s.ofNode[n.ID]; st.node == n {
		if st.startedIn == 0 && n.Status.StartedAt != 0 {
			st.startedIn = pass
		}
		if st.endedIn == 0 && (n.Status.Phase.Terminal() || n.Status.Outcome != "") {
			st.endedIn = pass
		}
	}
}

func (s *steps) place(n *model.Node) *step {
	if n.ID == model.WorkflowNode {
		return &step{}
	}
	above := s.ofNode[n.Parent]
	if n.Role == model.RoleStage || n.Role == model.RoleContainer {
		return above
	}
	st := above
	if n.Role != model.RoleAttempt {
		st = s.stepBelow(above, n)
	}
	if n.Kind != model.KindRetry && n.Kind != model.KindSkipped {
		st.attempts++
	}
	return st
}

// itemIndex starts the label of an item, unless that is a playbook's host or batch.
var itemIndex = regexp.MustCompile(`^\d+:`)

func (s *steps) stepBelow(above *step, n *model.Node) *step {
	path := strings.TrimPrefix(above.path+n.Suffix, ".")
	st := s.byPath[path]
	if st == nil {
		name, label := n.Suffix, ""
		if n.Role == model.RoleItem || n.Role == model.RoleBetween {
			name, label, _ = strings.Cut(strings.TrimSuffix(n.Suffix, ")"), "(")
		}
		st = &step{path: path, plain: strings.TrimPrefix(above.plain+name, "."), items: above.items}
		if n.Role == model.RoleItem {
			st.items = append(slices.Clone(above.items), itemIndex.ReplaceAllString(label, ""))
		}
		s.byPath[path], s.all = st, append(s.all, st)
	}
	st.node, st.startedIn, st.endedIn = n, 0, 0
	return st
}

func (s *steps) selected(selector suite.Selector) []*step {
	return slices.DeleteFunc(slices.Clone(s.all), func(st *step) bool { return !s.fits(st, selector) })
}

func (s *steps) fits(st *step, selector suite.Selector) bool {
	isLoop := st.node.Kind == model.KindLoop
	mayBeLoop := isLoop || st.node.Kind == model.KindSkipped && st.node.Role == model.RoleCall
	if s.state.Submission.Program.Playbook != nil {
		isLoop = mayBeLoop // a task that no host got to is an empty loop
	}
	switch {
	case selector.Loop != "" && (!mayBeLoop || !st.goesBy(selector.Loop)):
		return false
	case selector.Loop == "" && isLoop, selector.Step != "" && !st.goesBy(selector.Step):
		return false
	case selector.Template != "" && !isNamed(s.state.Submission.Program.Templates[st.node.Template], selector.Template):
		return false
	}
	return selector.Item == nil && selector.ItemFields == nil ||
		slices.ContainsFunc(st.items, func(label string) bool { return isItem(label, selector) })
}

func (s *step) goesBy(name string) bool {
	return strings.HasSuffix("."+s.plain, "."+name) || strings.HasSuffix("."+s.path, "."+name)
}

// isNamed takes a template's name, or LIBRARY/NAME for one of a WorkflowTemplate.
func isNamed(template *model.Template, name string) bool {
	return template != nil && (name == template.Name || name == template.Library+"/"+template.Name)
}

// labelled leaves out what a node's name leaves out of an item.
var labelled = strings.NewReplacer("(", "", ")", "")

func isItem(label string, selector suite.Selector) bool {
	if selector.Item != nil {
		return label == labelled.Replace(*selector.Item)
	}
	return !slices.ContainsFunc(selector.ItemFields, func(field suite.Value) bool {
		return !strings.Contains(","+label+",", labelled.Replace(","+field.Name+":"+field.Value+","))
	})
}

// paths lists, for a message, the steps for which a condition holds.
func (s *steps) paths(holds func(*step) bool) string {
	var paths []string
	for _, st := range s.all {
		if st.path != "" && st.node.Kind != model.KindLoop && holds(st) {
			paths = append(paths, st.path)
		}
	}
	return listed(paths)
}

func (s *steps) mocked() string { return s.paths(func(st *step) bool { return st.task != nil }) }

// isWritten reports whether the program has all that a selector names, whether it ran or not.
func isWritten(program *model.Program, selector suite.Selector) bool {
	names := map[string]bool{"": true}
	for call := range program.Calls() {
		names[call.Name] = true
		for name, has := range map[string]bool{
			"rescue": call.Rescue != nil, "always": call.Always != nil, "onExit": call.OnExit != nil,
			"hooks": len(call.Hooks) > 0, "between": call.Loop != nil && call.Loop.Between != nil,
		} {
			names[name] = names[name] || has
		}
	}
	path := selector.Step + selector.Loop // the name of a playbook's task may hold dots
	if !names[path] && slices.ContainsFunc(strings.Split(path, "."), func(name string) bool { return !names[name] }) {
		return false
	}
	for _, template := range program.Templates {
		if isNamed(template, selector.Template) {
			return true
		}
	}
	return selector.Template == ""
}

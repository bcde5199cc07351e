package reconcile

import (
	"fmt"

	"github.com/stile-workflows/stile/engine/classify"
	"github.com/stile-workflows/stile/engine/condition"
	"github.com/stile-workflows/stile/engine/model"
)

// layout is a Group made ready to run, once for all the nodes that run it.
type layout struct {
	stages []stage
	places map[string]place
}

// place is where a call is in its group.
type place struct{ stage, index int }

type stage struct {
	calls []model.Call
	// depends is nil for a call that has none.
	depends []*condition.Depends
	graph   *classify.Graph
}

func (t *tree) layOut() error {
	t.layouts = map[*model.Group]*layout{}
	for _, template := range t.program.Templates {
		if template.Group == nil {
			continue
		}
		l := &layout{places: map[string]place{}}
		for _, calls := range template.Group.Stages {
			if err := l.addStage(calls); err != nil {
				return fmt.Errorf("template %q: %w", template.Name, err)
			}
		}
		if template.Group.Kind == model.KindDAG && len(l.stages) == 0 {
			l.stages = []stage{{graph: classify.NewGraph(nil)}}
		}
		t.layouts[template.Group] = l
	}
	return nil
}

func (l *layout) addStage(calls []model.Call) error {
	depends, needs := make([]*condition.Depends, len(calls)), make([][]classify.Edge, len(calls))
	for i := range calls {
		if text := calls[i].Depends; text != "" {
			parsed, err := condition.ParseDepends(text)
			if err != nil {
				return fmt.Errorf("%s: %w", calls[i].Name, err)
			}
			depends[i] = parsed
			for _, name := range parsed.Tasks() {
				other, ok := l.places[name]
				if !ok || other.stage != len(l.stages) {
					return fmt.Errorf("%s depends on %s, which does not come before it", calls[i].Name, name)
				}
				needs[i] = append(needs[i], classify.Edge{Other: other.index, OnStart: parsed.Asks(name, condition.Running)})
			}
		}
		l.places[calls[i].Name] = place{len(l.stages), i}
	}
	l.stages = append(l.stages, stage{calls, depends, classify.NewGraph(needs)})
	return nil
}

func (t *tree) layoutOf(frame *node) *layout { return t.layouts[t.template(frame).Group] }

// stageOf returns what a DAG or a StepGroup node runs.
func (t *tree) stageOf(n *node) *stage {
	if n.Kind == model.KindDAG {
		return &t.layoutOf(n).stages[0]
	}
	return &t.layoutOf(n.parent).stages[n.Index]
}

// callNode returns the node of one of a frame's calls, or nil if it has none yet.
func (n *node) callNode(p place) *node {
	if n.Kind == model.KindDAG {
		return n.child(p.index)
	}
	if stepGroup := n.child(p.stage); stepGroup != nil {
		return stepGroup.child(p.index)
	}
	return nil
}

package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
)

// runningDAG has a task for each depends, named t0 and so on. t0 has succeeded, and t1 is running.
func runningDAG(depends ...string) *model.State {
	tasks := []model.Call{{Name: "t0"}, {Name: "t1"}}
	for _, text := range depends {
		tasks = append(tasks, model.Call{Name: fmt.Sprint("t", len(tasks)), Depends: text})
	}
	running := model.Status{Verdict: model.Verdict{Phase: model.Running}}
	return &model.State{
		Submission: model.Submission{Name: "run", Program: &model.Program{Templates: map[string]*model.Template{
			"main": {Group: &model.Group{Stages: [][]model.Call{tasks}}},
		}}},
		Nodes: []*model.Node{
			{Kind: model.KindWorkflow},
			{ID: 1, Kind: model.KindDAG, Template: "main", Status: running},
			{ID: 2, Parent: 1, Status: model.Status{Outcome: model.Succeeded}},
			{ID: 3, Parent: 1, Index: 1, Status: running},
		},
	}
}

func chain(length int) (depends []string) {
	for i := range length {
		depends = append(depends, fmt.Sprint("t", i+1))
	}
	return depends
}

func TestWaitingTasksNameWhatHasNotEnded(t *testing.T) {
	got, _ := waiting(runningDAG("t0 && t1", "t1.Running && t2", "t0"))
	want := []WaitingTask{{"run", "t2", []string{"t1"}, 0}, {"run", "t3", []string{"t2"}, 0}, {"run", "t4", nil, 0}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWaitingTasksAreBounded(t *testing.T) {
	depends := chain(10_000)
	depends[0] = strings.Join(depends[500:600], " && ")
	got, count := waiting(runningDAG(depends...))
	if len(got) != maxWaiting || count != 10_000 || len(got[0].WaitsFor) != maxWaitsFor || got[0].More != 90 {
		t.Errorf("%d of %d are listed, and the first is %+v", len(got), count, got[0])
	}
}

func BenchmarkWaitingAmong10000(b *testing.B) {
	for _, target := range []string{"", "t10001"} {
		b.Run("target="+target, func(b *testing.B) {
			state := runningDAG(chain(10_000)...)
			state.Nodes[1].Target = target
			for b.Loop() {
				waiting(state)
			}
		})
	}
}

package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
)

// failedLoop is a run of steps whose loop has items that each failed twice.
func failedLoop(items int) *model.State {
	state := &model.State{Submission: model.Submission{Name: "run", CreatedAt: 1500, Program: &model.Program{
		Entry: model.Call{Template: "main"},
		Templates: map[string]*model.Template{
			"main": {Name: "main", Group: &model.Group{}},
			"work": {Name: "work", Library: "shared", Action: &model.Action{Pod: &model.Pod{}}},
		},
	}}}
	add := func(n model.Node) model.NodeID {
		n.ID, n.Status.Phase, n.Status.Outcome = model.NodeID(len(state.Nodes)), model.Failed, model.Failed
		state.Nodes = append(state.Nodes, &n)
		return n.ID
	}
	add(model.Node{Kind: model.KindWorkflow, Hidden: true})
	main := add(model.Node{Kind: model.KindSteps, Template: "main"})
	group := add(model.Node{Parent: main, Role: model.RoleStage, Kind: model.KindStepGroup, Suffix: "[0]"})
	loop := add(model.Node{Parent: group, Kind: model.KindLoop, Suffix: ".each", Hidden: true})
	for i := range items {
		retry := add(model.Node{Parent: loop, Role: model.RoleItem, Kind: model.KindRetry, Template: "work", Suffix: fmt.Sprintf("(%d:eu:%d)", i, i)})
		for try := range 2 {
			add(model.Node{Parent: retry, Role: model.RoleAttempt, Kind: model.KindPod, Template: "work", Suffix: fmt.Sprintf("(%d)", try),
				Status: model.Status{Outputs: model.Outputs{ExitCode: new(try)}, Log: &model.Log{Chunks: []model.Chunk{{Text: fmt.Sprint("try ", try)}}}}})
		}
	}
	return state
}

func whole(state *model.State) *Run {
	run := Of(state, 1, 1)
	for _, n := range state.Nodes {
		if !n.Hidden {
			run.Put(OfNode(state, n))
		}
	}
	return run
}

func TestHiddenNodesGiveWayToTheirChildren(t *testing.T) {
	run := whole(failedLoop(1))
	var got []string
	for _, n := range run.Ordered() {
		line := n.Name
		for _, child := range n.Children {
			line += " > " + run.Status.Nodes[child].DisplayName
		}
		got = append(got, line+" in "+n.BoundaryID)
	}
	want := []string{
		"run > [0] in ", "run[0] > each(0:eu:0) in run",
		"run[0].each(0:eu:0) > each(0:eu:0)(0) > each(0:eu:0)(1) in run",
		"run[0].each(0:eu:0)(0) in run", "run[0].each(0:eu:0)(1) in run",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailuresHaveTheItemAndTheLastAttempt(t *testing.T) {
	status := whole(failedLoop(maxFailures + 5)).Status
	if len(status.Failures) != maxFailures || status.Counts.Failed != maxFailures+5 {
		t.Fatalf("%d failures are listed, and %d counted", len(status.Failures), status.Counts.Failed)
	}
	if f := status.Failures[7]; f.Item != "eu:7" || f.Output != "try 1" || f.ExitCode != "1" {
		t.Errorf("got %+v", f)
	}
}

func TestAStepFailedByItsAlwaysIsListedAsFailed(t *testing.T) {
	state := failedLoop(1)
	state.Nodes[4].Status.Verdict = model.Verdict{Phase: model.Succeeded}
	if got := whole(state).Status.Failures; len(got) != 1 || got[0].Phase != model.Failed || got[0].Message == "" {
		t.Errorf("got %+v", got)
	}
}

func TestJSONIsArgos(t *testing.T) {
	state := failedLoop(1)
	state.Globals.Artifacts = []model.Artifact{{Name: "a", Location: &model.Location{HTTP: &model.HTTPLocation{URL: "https://me:secret@example.com/a"}}}}
	text, err := json.Marshal(whole(state))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"creationTimestamp":"1970-01-01T00:00:01Z"`, `"progress":"1/1"`, `"outputs":{"exitCode":"0"}`, `"templateName":"main"`,
		`"templateRef":{"name":"shared","template":"work"}`, `"location":"https://example.com/a"`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}

func BenchmarkPageOfALargeRun(b *testing.B) {
	state := failedLoop(33_333)
	for b.Loop() {
		run := Of(state, 1, 1)
		for _, n := range state.Nodes[50_000:51_000] {
			run.Put(OfNode(state, n))
		}
	}
}

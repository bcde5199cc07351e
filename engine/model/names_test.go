package model_test

import (
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestANodeGoesByEveryNameThatIsShown(t *testing.T) {
	state := &model.State{Submission: model.Submission{Name: "w"}, Nodes: []*model.Node{{}}}
	for i, suffix := range []string{"", "[0]", ".web", "[1]", ".first"} {
		state.Nodes = append(state.Nodes, &model.Node{Parent: model.NodeID(i), Suffix: suffix})
	}
	const full = "w[0].web[1].first"
	for name, want := range map[string]bool{
		full: true, state.PublicID(full): true, "web[1].first": true, "web.first": true, "first": true, "irst": false, "web": false,
	} {
		if got := state.GoesBy(5, name); got != want {
			t.Errorf("it goes by %q: %v", name, got)
		}
	}
}

package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestTheLargestDocumentsFit(t *testing.T) {
	text := strings.Repeat("\x01", 1<<17) // each byte takes six in JSON
	texts, pairs := slices.Repeat([]string{text}, 30), map[string]string{}
	for i := range 30 {
		pairs[fmt.Sprint(i, text)] = text
	}
	many := Values{
		Parameters: slices.Repeat([]model.Parameter{{Name: text, Value: text}}, 2000),
		Artifacts:  slices.Repeat([]Artifact{{Name: text, Path: text, Location: text, SubPath: text}}, 2000),
	}
	verdict := model.Verdict{Message: text}
	node := &Node{
		Name: text, DisplayName: text, Verdict: verdict, Inputs: many, Outputs: Outputs{Values: many, Result: &text},
		Place:    Place{Loop: text, Dependencies: texts, Calls: slices.Repeat([]Call{{Name: text, Dependencies: texts}}, maxCalls)},
		Approval: &Approval{slices.Repeat([]Question{{text, text, texts, &text}}, 30)},
	}
	run := &Run{Metadata: Metadata{Labels: pairs, Annotations: pairs}, Spec: Spec{Arguments: many}, Status: Status{
		Verdict: verdict, Outputs: many, Earlier: slices.Repeat([]Try{{Verdict: verdict}}, maxEarlier),
		Failures: slices.Repeat([]Failure{{Name: text, DisplayName: text, Item: text, Verdict: verdict, Output: text}}, maxFailures),
	}}
	if size := node.Fit(); size > maxPartBytes || size != Size(node) || !node.Truncated {
		t.Errorf("the node has %d bytes", size)
	}
	if size := run.Fit(); size > maxPartBytes || size != Size(run) || !run.Metadata.Truncated {
		t.Errorf("the run has %d bytes", size)
	}
	if len(text) != 1<<17 || many.Parameters[0].Value != text || texts[0] != text || pairs["0"+text] != text {
		t.Error("what the documents were made of was cut too")
	}
}

package preview

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
)

func previewOf(t *testing.T, program *model.Program) *Preview {
	t.Helper()
	preview, err := Of(program, time.Unix(1_900_000_000, 0))
	if err != nil {
		t.Fatal(err)
	}
	return preview
}

// outline has, for each name, the node's fate with its decisions, message and inputs.
func outline(n *Node, into map[string]string) map[string]string {
	parts := []string{string(n.Fate)}
	for _, decision := range n.Decisions {
		parts = append(parts, decision.String())
	}
	if n.Message != "" {
		parts = append(parts, n.Message)
	}
	for _, input := range n.Inputs {
		if input.Value != "" {
			parts = append(parts, input.String())
		}
	}
	into[n.Name] = strings.Join(parts, " | ")
	for _, below := range n.below() {
		outline(below, into)
	}
	return into
}

func expectOutline(t *testing.T, preview *Preview, want map[string]string) {
	t.Helper()
	got := outline(preview.Root, map[string]string{})
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s:\n got %s\nwant %s", name, got[name], want[name])
		}
	}
}

func TestWhatOnlyARunKnowsIsLeftOpen(t *testing.T) {
	data, err := os.ReadFile("testdata/open.yaml")
	if err != nil {
		t.Fatal(err)
	}
	preview := previewOf(t, enginetest.CompileFile(t, model.File{Name: "open.yaml", Data: data}))
	expectOutline(t, preview, map[string]string{
		"maybe":               "open | only if ‹a.outputs.result› == go",
		"either-way":          "runs | v = ‹maybe.outputs.parameters.fixed›",
		"only-then":           "open | only if ‹maybe.Succeeded› (waits for maybe.status)",
		"on-failure":          "open | only if ‹a.Failed || a.Errored› (waits for a.status)",
		"never":               "skipped | when 'false' evaluated false",
		"after-never":         "skipped | depends 'never.Succeeded' is not met: never is Skipped",
		"constant":            "runs | v = 7",
		"sum":                 "runs | v = n=‹asInt(tasks.a.outputs.parameters.n) + 1› (waits for a.outputs.parameters.n)",
		"code":                "open | only if ‹a.exitCode› == 0",
		"dice":                "runs | v = ‹sprig.randInt(0, 9)› ‹now()› ‹workflow.uid› (waits for chance, the time, workflow.uid)",
		"each":                "open | once for each item of ‹a.outputs.result›",
		"each(0:‹item›)":      "runs | v = ‹item.host› (waits for a.outputs.result)",
		"counted":             `open | once for each item of the sequence {"count":"‹a.outputs.parameters.n›"}`,
		"late":                "runs",
		"poll":                "runs",
		"again":               "open | only if ‹coin.outputs.result› == tails | calls flip again, which is shown above",
		"done":                "runs | v = ‹again.status›",
		"guarded.rescue":      "open | only if ‹guarded.status› is Failed or Error",
		"guarded.hooks.alert": "open | only if ‹tasks.guarded.status == 'Failed'› (waits for guarded.status)",
	})
	if want := (Counts{Runs: 10, Open: 9, Skipped: 2}); preview.Counts != want || preview.Fails {
		t.Errorf("the counts are %+v, and Fails is %v", preview.Counts, preview.Fails)
	}
}

func TestRecursionIsExpandedWhileItsEndIsInSight(t *testing.T) {
	preview := previewOf(t, enginetest.Compile(t, `
  templates:
  - name: main
    steps:
    - - {name: down, template: down, arguments: {parameters: [{name: left, value: "3"}]}}
    - - {name: forever, template: main}
  - name: down
    inputs: {parameters: [{name: left}]}
    steps:
    - - {name: tick, template: do}
    - - name: next
        template: down
        when: "{{inputs.parameters.left}} > 1"
        arguments: {parameters: [{name: left, value: "{{=asInt(inputs.parameters.left) - 1}}"}]}`))
	if want := (Counts{Runs: 3, Open: 1, Skipped: 1}); preview.Counts != want {
		t.Errorf("the counts are %+v", preview.Counts)
	}
	expectOutline(t, preview, map[string]string{"forever": "open | calls main again, which is shown above"})
}

func TestAnErrorIsShownWithWhatFollowsIt(t *testing.T) {
	for when, certain := range map[string]bool{"true": true, "{{steps.a.outputs.result}} == x": false} {
		preview := previewOf(t, enginetest.Compile(t, fmt.Sprintf(`
  templates:
  - name: main
    steps:
    - - {name: a, template: do}
    - - {name: bad, template: retried, when: %q}
    - - {name: last, template: do}
  - name: retried
    retryStrategy: {retryPolicy: Always}
    container: {command: ["{{=asInt('x')}}"]}`, when)))
		got := outline(preview.Root, map[string]string{})
		if !strings.HasPrefix(got["bad"], "error | ") || got["last"] != "runs" || preview.Counts.Errors != 1 || preview.Fails != certain {
			t.Errorf("when %s: %v, %+v, Fails is %v", when, got, preview.Counts, preview.Fails)
		}
	}
}

func TestALongLoopFoldsAndKeepsItsErrors(t *testing.T) {
	preview := previewOf(t, enginetest.Compile(t, `
  templates:
  - name: main
    steps:
    - - name: each
        template: do
        withSequence: {count: "900000"}
        when: "{{item}} % 2 == 0"
        arguments: {parameters: [{name: a, value: "{{=item == '500' ? asInt('x') : 1}}"}]}`))
	preview.Root.Fold()
	loop := preview.Root.Children[0]
	if want := "899993 more: 496 to run, 497 skipped, 899000 not examined"; loop.Folded != want || loop.Items != 900000 {
		t.Errorf("%d items, folded as %q", loop.Items, loop.Folded)
	}
	if last := loop.Children[len(loop.Children)-1]; len(loop.Children) != 7 || last.Name != "each(500:500)" || last.Fate != Error {
		t.Errorf("%d items are shown, and the last is %+v", len(loop.Children), last)
	}
}

func TestUsersTextStaysTextInMermaid(t *testing.T) {
	chart := previewOf(t, enginetest.Compile(t, `
  templates:
  - name: main
    steps:
    - - {name: end, template: do}
    - - {name: odd, template: do, withItems: ['"]; click n1', '<b>x</b>', '*a* $$x$$ #1;', 'direction LR', '%%{init}%%']}`)).Mermaid()
	statement := regexp.MustCompile(`^ *(flowchart TD|end|classDef .*|n\d+ --> n\d+|(subgraph )?n\d+\["([\w (]|#\d+;)*"\])$`)
	for line := range strings.Lines(chart) {
		if !statement.MatchString(strings.TrimSuffix(strings.ReplaceAll(line, "/", ""), "\n")) || strings.Contains(line, "direction ") {
			t.Errorf("the chart has the line %q", line)
		}
	}
	if !strings.Contains(chart, "odd(1#58;#60;b#62;x#60;/b#62;#41;") || !strings.Contains(chart, "n2 --> n3") {
		t.Error(chart)
	}
}

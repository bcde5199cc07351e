package document

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type recipe struct {
	Place
	Title   Text              `key:"title"`
	Serves  *int              `key:"serves"`
	Heat    Text              `key:"heat" oneOf:"low high"`
	Steps   []step            `key:"steps" lenient:"below"`
	Notes   map[string]Scalar `key:"notes"`
	Tags    OneOrMany[Text]   `key:"tags"`
	Side    Deferred[recipe]  `key:"side"`
	Topping *topping          `key:"topping"`
	_       Ignored           `key:"photo video"`
	_       Refused           `key:"microwave" instead:"use a pan"`
}

type step struct {
	Topping topping `key:"topping"`
}

type topping struct {
	Name Text `key:"name"`
}

func (topping) ShortFor() string { return "name" }

func TestDecode(t *testing.T) {
	root, report := read("title: soup\nserves: 4\nheat: low\nnotes: {salt: 2}\ntags: quick\ntopping: cream\nside: {title: bread, serves: x}\nsteps:\n")
	got := Decode[recipe](root, report)
	if got.At != root || got.Title.Value != "soup" || *got.Serves != 4 || got.Notes["salt"].Value != "2" ||
		got.Tags[0].Value != "quick" || got.Topping.Name.Value != "cream" || got.Steps != nil || lines(report) != "" {
		t.Fatalf("got %+v, with problems %q", got, lines(report))
	}
	if side := got.Side.Decode(report); side.Title.Value != "bread" || !report.Failed() {
		t.Errorf("the deferred value is %+v, with problems %q", side, lines(report))
	}
}

func TestDecodeReportsEverything(t *testing.T) {
	root, report := read(`video: {any: thing}
titel: soup
title: no
serves: many
heat: hgih
notes: [a]
microwave: true
photo: x
steps:
- toping: a
- topping: {Name: a, colour: red}
`)
	got := Decode[recipe](root, report)
	want := `f:1:1: warning: these fields have no effect here and are ignored: photo, video
f:2:1: error: unknown field "titel"; did you mean "title"?
f:3:8: error: title must be text, not the boolean no; put it in quotes
f:4:9: error: serves must be a whole number, not the text "many"
f:5:7: error: heat must be one of low, high, not "hgih"; did you mean "high"?
f:6:8: error: notes must be a map, not a list
f:7:1: error: microwave is not supported; use a pan
f:10:3: error: unknown field "toping" in an entry of steps; did you mean "topping"?
f:11:22: warning: unknown field "colour" in topping has no effect`
	if lines(report) != want {
		t.Errorf("got\n%s\nwant\n%s", lines(report), want)
	}
	if excerpt := report.Problems()[1].Excerpt; excerpt != "titel: soup" {
		t.Errorf("the excerpt is %q", excerpt)
	}
	if name := got.Steps[1].Topping.Name.Value; name != "a" {
		t.Errorf("a lenient field in another case gave %q", name)
	}
}

func TestMerge(t *testing.T) {
	base, report := read("{a: 1, b: {c: 2, d: 3}, args: [p], env: [{name: x, v: 1}, {name: w, v: 1, u: 1}, {name: z}]}")
	over, _ := read("{a: null, b: {c: 9}, args: [q], env: [{name: k}, {name: w, v: 2}]}")
	before := base.JSON(report) + over.JSON(report)
	got := Merge(base, over, map[string]string{"env": "name"}).JSON(report)
	want := `{"a":1,"args":["q"],"b":{"c":9,"d":3},"env":[{"name":"k"},{"name":"x","v":1},{"name":"w","u":1,"v":2},{"name":"z"}]}`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if base.JSON(report)+over.JSON(report) != before {
		t.Error("Merge changed its inputs")
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"name", "hook", "container", "inputs.parameters.size", "inputs.parameters.region"}
	for word, want := range map[string]string{
		"hoko": "hook", "Container": "container", "contaimer": "container", "foo": "", "x": "", "name": "", "container.x": "",
		"inputs.parameters.regoin": "inputs.parameters.region", "inputs.parameter.size": "inputs.parameters.size", "inputs.parameters.mode": "",
	} {
		got := Suggest(word, slices.Values(known))
		if want == "" && got != "" || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func TestReportIsBoundedAndPrintable(t *testing.T) {
	root, report := read("a: " + strings.Repeat("é", 1000))
	for i := range 2 * maxProblems {
		report.Errorf(root, "fault \x1b%d", i)
		report.Errorf(root, "fault \x1b%d", i)
	}
	problems := report.Problems()
	if len(problems) != maxProblems+1 || problems[maxProblems].Message != fmt.Sprintf("only the first %d errors are shown", maxProblems) {
		t.Errorf("got %d problems, the last of them %v", len(problems), problems[len(problems)-1])
	}
	if first := problems[0]; first.Message != "fault  0" || len([]rune(first.Excerpt)) != maxExcerptRunes+1 {
		t.Errorf("the first is %+v", first)
	}
}

package expand

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func mustNew(t *testing.T, items model.Items) *List {
	t.Helper()
	list, err := New(items)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestItemLabelAndText(t *testing.T) {
	cases := []struct{ json, label, text string }{
		{`1.0`, `1.0`, `1.0`},
		{`1e3`, `1e3`, `1e3`},
		{`12345678901234567890`, `12345678901234567890`, `12345678901234567890`},
		{`true`, `true`, `true`},
		{`null`, `[]`, `null`},
		{`""`, ``, ``},
		{`"a (b)"`, `a b`, `a (b)`},
		{`"q\"x,]\\"`, `q\"x,]\\`, `q"x,]\`},
		{`"<&>"`, `<&>`, `<&>`},
		{`"\\u003c"`, `\\u003c`, `\u003c`},
		{`[1, "a", [2, "<"]]`, `[1 a [2,"<"]]`, `[1,"a",[2,"\u003c"]]`},
		{`[ ]`, `[]`, `[]`},
		{`{}`, ``, `{}`},
		{`{"z": 1.50, "a": "<"}`, `a:<,z:1.50`, `{"a":"\u003c","z":1.50}`},
		{`{"s":"x\ny","m":{"b": 1, "a": 2}}`, `m:{"b":1,"a":2},s:x\ny`, `{"m":{"b":1,"a":2},"s":"x\ny"}`},
	}
	var elements []string
	for _, c := range cases {
		elements = append(elements, c.json)
	}
	list := mustNew(t, model.Items{List: "\n[ " + strings.Join(elements, " ,\n") + " ]\n"})
	if list.Len() != len(cases) {
		t.Fatalf("%d items", list.Len())
	}
	for i, c := range cases {
		if it := list.At(i); it.Label() != c.label || it.Text() != c.text {
			t.Errorf("%s: label %s, text %s", c.json, it.Label(), it.Text())
		}
	}
}

func TestItemFields(t *testing.T) {
	list := mustNew(t, model.Items{List: `[{"n":1.0,"s":"x\n\"<\"","m":{"b": 1, "a": {"c.d": null}},"m.b":"flat"}, "text"]`})
	it := list.At(0)
	for key, want := range map[string]string{
		"n": "1.0", "s": `x\n\"<\"`, "m": `{"b":1,"a":{"c.d":null}}`, "m.b": "flat", "m.a.c.d": "null", "none": "", "n.x": "", "m.": "",
	} {
		if got, ok := it.Field(key); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", key, got, ok)
		}
	}
	if !slices.Equal(it.Keys(), []string{"m", "m.b", "n", "s"}) || list.At(1).Keys() != nil {
		t.Errorf("keys %q and %q", it.Keys(), list.At(1).Keys())
	}
}

func TestSequence(t *testing.T) {
	for sequence, want := range map[model.Sequence]string{
		{Count: "3"}:                             "0 1 2",
		{Count: "0"}:                             "",
		{Count: " 2\n", Start: "-1"}:             "-1 0",
		{End: "2"}:                               "0 1 2",
		{Start: "4", End: "4"}:                   "4",
		{Start: "1", End: "-1"}:                  "1 0 -1",
		{Start: "9", End: "10", Format: `"%02X`}: `"09 "0A`,
	} {
		list := mustNew(t, model.Items{Sequence: &sequence})
		var texts []string
		for i := range list.Len() {
			texts = append(texts, list.At(i).Text())
		}
		if got := strings.Join(texts, " "); got != want {
			t.Errorf("%+v: got %q", sequence, got)
		}
	}
	if list := mustNew(t, model.Items{Sequence: &model.Sequence{Start: "1", End: "1000000"}}); list.At(list.Len()-1).Label() != "1000000" {
		t.Errorf("at the limit: %d items", list.Len())
	}
}

func TestEmptyLists(t *testing.T) {
	for _, text := range []string{"[]", " [\n] ", "null"} {
		if n := mustNew(t, model.Items{List: text}).Len(); n != 0 {
			t.Errorf("%q: %d items", text, n)
		}
	}
}

func TestRefusals(t *testing.T) {
	const tooMany = "the limit is 1000000"
	for items, want := range map[*model.Items]string{
		{List: ""}:        "JSON list",
		{List: `{"a":1}`}: "JSON list",
		{List: "['a']"}:   "invalid character",
		{List: "[1] [2]"}: "invalid character",
		{List: "[" + strings.Repeat("0,", model.MaxNodes) + "0]"}:                              tooMany,
		{Sequence: &model.Sequence{Count: "1000000000000"}}:                                    tooMany,
		{Sequence: &model.Sequence{Count: "99999999999999999999"}}:                             tooMany,
		{Sequence: &model.Sequence{End: "1000000"}}:                                            tooMany,
		{Sequence: &model.Sequence{Start: "9223372036854775807", End: "-9223372036854775808"}}: tooMany,
		{Sequence: &model.Sequence{Start: "9223372036854775807", Count: "2"}}:                  "largest",
		{Sequence: &model.Sequence{Count: "-1"}}:                                               "negative",
		{Sequence: &model.Sequence{Count: "1.5"}}:                                              "whole number",
		{Sequence: &model.Sequence{Count: "1", End: "1"}}:                                      "either",
		{Sequence: &model.Sequence{Start: "1"}}:                                                "either",
		{Sequence: &model.Sequence{Count: "1", Format: "%999999d"}}:                            "limit of 4096",
	} {
		_, err := New(*items)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrTooMany) != (want == tooMany) {
			t.Errorf("%.20q %+v: got %v, want %q", items.List, items.Sequence, err, want)
		}
	}
}

func TestGather(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{GatherResults(nil), `[]`},
		{GatherResults([]string{"1.0", `"s"`, `{"b": 1, "a": 2}`, "true\n"}), `[1.0,"s",{"b":1,"a":2},true]`},
		{GatherResults([]string{"word", "", "1", "007", "{"}), `["word","",1,"007","{"]`},
		{GatherParameter(nil), `[]`},
		{GatherParameter([]string{"1", "2"}), `["1","2"]`},
		{GatherParameter([]string{`{"a":1}`, "x"}), `["{\"a\":1}","x"]`},
		{GatherParameter([]string{`[1]`, "[x"}), `["[1]","[x"]`},
		{GatherParameter([]string{`{"b": 1.0, "a": 2}`, " [1]"}), `[{"a":2,"b":1},[1]]`},
		{GatherParameters(nil), `[]`},
		{GatherParameters([][]model.Parameter{{{Name: "q", Value: "[1]"}, {Name: "p", Value: "1"}}}), `[{"p":"1","q":"[1]"}]`},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestShare(t *testing.T) {
	for _, c := range []struct {
		text            string
		total, up, down int
	}{
		{"3", 2, 3, 3}, {"0", 9, 0, 0}, {"010", 20, 10, 10}, {"30%", 10, 3, 3}, {" 30% ", 11, 4, 3},
		{"12.5%", 8, 1, 1}, {"7%", 100, 7, 7}, {"29%", 100, 29, 29}, {".1%", 10, 1, 0}, {"50%", 0, 0, 0},
	} {
		up, err := Share(c.text, c.total, RoundUp)
		down, _ := Share(c.text, c.total, RoundDown)
		if up != c.up || down != c.down || err != nil {
			t.Errorf("%+v: got %d and %d, %v", c, up, down, err)
		}
	}
	for _, text := range []string{"", "-1", "-5%", "1.5", "%", "1/2", "1e9%", "many"} {
		if n, err := Share(text, 10, RoundUp); err == nil {
			t.Errorf("%q: got %d", text, n)
		}
	}
}

func TestBatches(t *testing.T) {
	for _, c := range []struct {
		sizes string
		total int
		r     Rounding
		want  []int
	}{
		{"1 30%", 11, RoundUp, []int{1, 5, 9, 11}},
		{"1 30%", 11, RoundDown, []int{1, 4, 7, 10, 11}},
		{"1%", 2, RoundDown, []int{1, 2}},
		{"99999999999999999999", 3, RoundUp, []int{3}},
		{"", 3, RoundUp, []int{3}},
		{"50%", 0, RoundUp, nil},
	} {
		if got, err := Batches(strings.Fields(c.sizes), c.total, c.r); !slices.Equal(got, c.want) || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	for _, size := range []string{"0", "0%", "-1", "some"} {
		if _, err := Batches([]string{"5", size}, 1, RoundUp); err == nil || !strings.Contains(err.Error(), "serial") {
			t.Errorf("%q: got %v", size, err)
		}
	}
}

func BenchmarkNew100000(b *testing.B) {
	items := model.Items{List: "[" + strings.Repeat(`{"host":"web-1","port":80},`, 99_999) + "0]"}
	for b.Loop() {
		if _, err := New(items); err != nil {
			b.Fatal(err)
		}
	}
}

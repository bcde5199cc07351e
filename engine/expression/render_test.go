package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
)

const absent, broken = "<absent>", "<broken>"

var errBroken = errors.New("the blob is gone")

// mapScope owns the roots of its names, and records what it is asked.
type mapScope struct {
	values map[string]string
	asked  []string
}

func (s *mapScope) Lookup(name string) (string, error) {
	s.asked = append(s.asked, name)
	value, ok := s.values[name]
	root, _, _ := strings.Cut(name, ".")
	switch {
	case value == absent:
		return "", fmt.Errorf("it was skipped: %w", ErrAbsent)
	case value == broken:
		return "", errBroken
	case ok:
		return value, nil
	case slices.Contains([]string{"inputs", "steps", "tasks", "workflow"}, root):
		return "", ErrUndefined
	}
	return "", ErrForeign
}

func (s *mapScope) Names(prefix string) (names []string) {
	s.asked = append(s.asked, prefix)
	for name := range s.values {
		if strings.HasPrefix(name, prefix+".") {
			names = append(names, name)
		}
	}
	return names
}

func testEnv() Env {
	return Env{
		Now:  time.Date(2024, 3, 1, 0, 30, 0, 0, time.FixedZone("east", 3600)),
		Rand: rand.New(rand.NewPCG(1, 2)),
		Extra: map[string]any{
			"response": map[string]any{"statusCode": 200, "headers": map[string][]string{"A": {"b"}}},
			"isFailed": func(names ...string) bool { return slices.Contains(names, "a") },
		},
		Scope: &mapScope{values: map[string]string{
			"inputs.parameters":                 `[{"name":"n","value":"5"}]`,
			"inputs.parameters.n":               "5",
			"inputs.parameters.a-b":             "n",
			"workflow.name":                     "demo",
			"workflow.labels.example.com/team":  "core",
			"workflow.parameters.doc":           `{"a-b":{"1":"x"},"n":1234567,"m":{"z":1,"b":2,"k":3},"l":[{"k":"p","v":1.5},{"k":"q","v":3}]}`,
			"steps.say-it.outputs.result":       "it's \"{{workflow.name}}\"\n<b>",
			"steps.say-it.status":               "Succeeded",
			"steps.skip.outputs.result":         absent,
			"tasks.lost.outputs.parameters.big": broken,
		}},
	}
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{
		"plain } { text": "plain } { text",
		"{{workflow.name}}-{{ inputs.parameters.n\n}}":               "demo-5",
		"{{inputs.parameters}}":                                      `[{"name":"n","value":"5"}]`,
		"{{custom.thing}} {{ .Values }} {{}} {{ = 1}}":               "{{custom.thing}} {{ .Values }} {{}} {{ = 1}}",
		"{{steps.say-it.outputs.result}}":                            "it's \"{{workflow.name}}\"\n<b>",
		"{{=steps['say-it'].outputs.result}}":                        "it's \"{{workflow.name}}\"\n<b>",
		"{{inputs.parameters.{{inputs.parameters.a-b}}}}":            "5",
		"{{custom.{{workflow.name}}}}":                               "{{custom.demo}}",
		"{{ open {{workflow.name}}":                                  "{{ open demo",
		"}} {{workflow.name}} }}":                                    "}} demo }}",
		`{"a":{"b":{{inputs.parameters.n}}}}`:                        `{"a":{"b":5}}`,
		"f'{{{workflow.name}}}'":                                     "f'{{{workflow.name}}}'",
		"{{= {{inputs.parameters.n}} + 1 }}":                         "6",
		"{{= '{{workflow.name}}' + '!' }}":                           "demo!",
		`{{="{{"}}x{{="}}"}}`:                                        "{{x}}",
		`{{= {"a":{"b":"<"}}}}`:                                      `{"a":{"b":"\u003c"}}`,
		`{"a":{{=1}}}`:                                               `{"a":1}`,
		"{{= 1 // it's one\n}} '{{=2}}'":                             "1 '2'",
		`{{="a\"b\\"}}`:                                              `a"b\`,
		`{{=1+1}} {{=7/2}} {{=4/2}} {{=[1,"a"]}} {{=true}} {{=1e6}}`: `2 3.5 2 [1,"a"] true 1000000`,
	} {
		if got, err := new(Cache).Render(text, testEnv()); got != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", text, got, err, want)
		}
	}
}

func TestRenderErrorsNameTheTagAndWrapTheCause(t *testing.T) {
	for tag, want := range map[string]error{
		"{{steps.skip.outputs.result}}":                      ErrAbsent,
		"{{=steps.skip.outputs.result}}":                     ErrAbsent,
		"{{=steps.skip.outputs.result + 'x'}}":               ErrAbsent,
		"{{=asInt(steps.skip.outputs.result)}}":              ErrAbsent,
		"{{=jsonpath(steps.skip.outputs.result, '$')}}":      ErrAbsent,
		"{{inputs.parameters.typo}}":                         ErrUndefined,
		"{{=inputs.parameters.typo}}":                        ErrUndefined,
		"{{=steps.typo.status != 'Failed'}}":                 ErrUndefined,
		"{{=int(steps.skip.outputs.result)}}":                ErrAbsent,
		"{{=upper(steps.skip.outputs.result)}}":              ErrAbsent,
		"{{=item}}":                                          ErrForeign,
		"{{=item.a ?? 1}}":                                   ErrForeign,
		"{{tasks.lost.outputs.parameters.big}}":              errBroken,
		"{{=tasks.lost.outputs.parameters.big ?? 'hidden'}}": errBroken,
		"{{=toJson(tasks.lost)}}":                            errBroken,
	} {
		_, err := new(Cache).Render("say "+tag, testEnv())
		if !errors.Is(err, want) || !strings.Contains(err.Error(), tag) {
			t.Errorf("%s: got %v, want %v", tag, err, want)
		}
	}
	if _, err := new(Cache).Render("{{=nil}}", testEnv()); err == nil || errors.Is(err, ErrAbsent) {
		t.Errorf("a nil that no variable caused: got %v", err)
	}
}

func TestRenderBoundsItsResult(t *testing.T) {
	env := Env{Scope: &mapScope{values: map[string]string{"x": strings.Repeat("x", model.MaxValueBytes)}}}
	var c Cache
	if got, err := c.Render("{{x}}", env); len(got) != model.MaxValueBytes || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(got), err)
	}
	if _, err := c.Render("{{x}}.", env); err == nil || !strings.Contains(err.Error(), "artifact") {
		t.Errorf("over the limit: %v", err)
	}
	if _, err := c.RenderJSON(`["{{x}}"]`, env); err == nil || !strings.Contains(err.Error(), "artifact") {
		t.Errorf("over the limit in JSON: %v", err)
	}
}

func TestRenderAllocatesNothingWithoutTags(t *testing.T) {
	var c Cache
	if n := testing.AllocsPerRun(10, func() { _, _ = c.Render("no {tags} here", Env{}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRenderKeepsMassesOfBraces(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("{{= ", 100_000),
		strings.Repeat("{{", 100_000) + strings.Repeat("}}", 100_000),
	} {
		if got, err := new(Cache).Render(text, Env{}); got != text || err != nil {
			t.Errorf("%.12s: got %d bytes, %v", text, len(got), err)
		}
	}
}

func TestRenderJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"z": 1.0, "{{workflow.name}}": [1e3, "\u00e9"]}`: `{"z": 1.0, "demo": [1e3, "\u00e9"]}`,
		`["{{steps.say-it.outputs.result}}"]`:              `["it's \"{{workflow.name}}\"\n<b>"]`,
		`"{{=inputs.parameters[\"n\"] \u003e \"4\"}}"`:     `"true"`,
		`["\\", "{{=[\"a\"]}}", "{{", "}}"]`:               `["\\", "[\"a\"]", "{{", "}}"]`,
	} {
		if got, err := new(Cache).RenderJSON(text, testEnv()); got != want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
	if got, err := new(Cache).RenderJSON(`["{{workflow.name}}`, testEnv()); err == nil {
		t.Errorf("an unclosed string gave %s", got)
	}
}

func TestOnlyTag(t *testing.T) {
	for text, want := range map[string]string{
		"{{ a.b }}": "a.b", "{{=a}}": "", " {{a}}": "", "{{a}}{{b}}": "", "{{a.{{b}}}}": "", "{{}}": "", "a": "",
	} {
		if name, ok := OnlyTag(text); name != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", text, name, ok)
		}
	}
}

func FuzzTags(f *testing.F) {
	for _, text := range []string{"", "a {{x}} b", "{{a.{{x}}}}", "{{= {'a':{'b':x}}}}", "{{='", "{{{x}}}", "{{=}}", "}}{{", "{{= // '\n1}}"} {
		f.Add(text, "\"{{x}}\"\n\\{{=1}}")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		if value == absent || value == broken {
			return
		}
		var c Cache
		whole := ""
		for _, piece := range Split(text) {
			whole += piece.Text
		}
		if whole != text {
			t.Fatalf("the pieces add up to %q", whole)
		}
		if got, err := c.Render(text, Env{}); !strings.Contains(text, "{{=") && (got != text || err != nil) {
			t.Fatalf("with only foreign tags: %q, %v", got, err)
		}
		env := Env{Scope: &mapScope{values: map[string]string{"x": value}}}
		if got, err := c.Render("<{{x}}|{{=x}}>", env); got != "<"+value+"|"+value+">" || err != nil {
			t.Fatalf("the value became %q, %v", got, err)
		}
		want, err := c.Render(text, env)
		if err != nil || !utf8.ValidString(text+want) {
			return
		}
		encoded, _ := json.Marshal(text)
		filled, err := c.RenderJSON(string(encoded), env)
		var got string
		if err != nil || json.Unmarshal([]byte(filled), &got) != nil || got != want {
			t.Fatalf("in JSON: %s, %v; as text: %q", filled, err, want)
		}
	})
}

func BenchmarkRender(b *testing.B) {
	for name, text := range map[string]string{"plain": "echo {{x}} and {{x}}", "expression": "{{=asInt(x) + 1}}"} {
		b.Run(name, func(b *testing.B) {
			var c Cache
			scope := &mapScope{values: map[string]string{"x": "5"}}
			for b.Loop() {
				scope.asked = scope.asked[:0]
				if _, err := c.Render(text, Env{Scope: scope}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

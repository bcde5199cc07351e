package argo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

func lintSamples(t testing.TB) []model.File {
	paths, err := filepath.Glob("testdata/lint/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	var files []model.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, model.File{Name: path, Data: data})
	}
	return files
}

// In a sample, a line that has a problem ends in a comment with its severity and a part of its message.
func TestLintFindsEveryProblemAndNoOther(t *testing.T) {
	expectation := regexp.MustCompile(` # (error|warning): (.*)$`)
	for _, file := range lintSamples(t) {
		problems := argo.Lint(file, argo.Options{})
		for i, line := range strings.Split(string(file.Data), "\n") {
			want := expectation.FindStringSubmatch(line)
			if want == nil {
				continue
			}
			found := slices.IndexFunc(problems, func(p model.Problem) bool {
				return p.Line == i+1 && p.Excerpt == line && p.Warning == (want[1] == "warning") && strings.Contains(p.Message, want[2])
			})
			if found < 0 {
				t.Errorf("%s:%d: missing %s: %s", file.Name, i+1, want[1], want[2])
				continue
			}
			problems = slices.Delete(problems, found, found+1)
		}
		for _, problem := range problems {
			t.Errorf("unexpected %s", problem)
		}
	}
}

func TestLintWarnsOfAParameterThatNothingUses(t *testing.T) {
	file := yamlFile("f.yaml", `{kind: Workflow, spec: {entrypoint: m, arguments: {parameters: [{name: region, value: a}]},
		templates: [{name: m, inputs: {parameters: [{name: input}]}, http: {url: "{{workflow.parameters.url}}"}}]}}`)
	got := problemLines(argo.Lint(file, argo.Options{Parameters: []model.Parameter{{Name: "url"}, {Name: "input"}, {Name: "regoin"}}}))
	if want := `f.yaml:1:40: warning: the workflow does not use the parameter "regoin"; did you mean "region"?`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALinterPrefersEachFilesOwnDocuments(t *testing.T) {
	const uses = "{kind: Workflow, spec: {workflowTemplateRef: {name: tools}, entrypoint: own}}\n"
	linter := argo.NewLinter(argo.Options{Library: templateLibrary})
	own := yamlFile("own.yaml", uses+"---\n{kind: WorkflowTemplate, metadata: {name: tools}, spec: {templates: [{name: own, suspend: {}}]}}")
	for _, file := range []model.File{own, yamlFile("other.yaml", uses), own} {
		problems, _ := linter.Lint(file)
		got := problemLines(problems)
		if lacks := strings.Contains(got, `the template "own" is not defined in WorkflowTemplate tools; add it under templates`); lacks != (file.Name == "other.yaml") {
			t.Errorf("%s: got %q", file.Name, got)
		}
	}
}

func TestIsUnrelated(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "size: 3": true, "- hosts: all": true, "apiVersion: v2\nname: chart": true,
		"a: [": false, "spec: {}": false, "apiVersion: stile/v1": false, "a: 1\n---\nkind: Service": false,
	} {
		if got := argo.IsUnrelated(yamlFile("f.yaml", text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestDefaultsCannotMultiplyAFileWithoutBound(t *testing.T) {
	text := "kind: WorkflowTemplate\nspec:\n  templateDefaults: {http: {url: u, body: " + strings.Repeat("x", 1<<20) + "}}\n  templates:\n"
	for i := range 20 {
		text += "  - {name: " + strings.Repeat("t", i+1) + ", http: {url: u}}\n"
	}
	if got := problemLines(argo.Lint(yamlFile("f.yaml", text), argo.Options{})); !strings.Contains(got, "limit of 16 MiB") {
		t.Errorf("got %q", got)
	}
}

func FuzzCompile(f *testing.F) {
	for _, file := range append(lintSamples(f), templateLibrary...) {
		f.Add(file.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, options := model.File{Name: "f", Data: data}, argo.Options{Library: templateLibrary}
		argo.Lint(file, options)
		program, problems := argo.Compile(file, options)
		if failed := slices.ContainsFunc(problems, func(p model.Problem) bool { return !p.Warning }); failed != (program == nil) {
			t.Fatalf("the program is %v, with problems:\n%s", program, problemLines(problems))
		}
		if program == nil {
			return
		}
		for key, template := range program.Templates {
			if (template.Group == nil) == (template.Action == nil) {
				t.Errorf("the template %s is not exactly one of a group and a leaf", key)
			}
		}
	})
}

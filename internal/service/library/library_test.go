package library_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/library"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

func printer(kind, name, text string) string {
	return fmt.Sprintf(`kind: %s
metadata: {name: %s}
spec: # prints %[3]s
  entrypoint: main
  templates: [{name: main, container: {command: [do], args: ["print %[3]s"]}}]
`, kind, name, text)
}

func caller(kind, name, callee string) string {
	return fmt.Sprintf(`kind: %s
metadata: {name: %s}
spec:
  entrypoint: main
  arguments: {parameters: [{name: which, value: one}]}
  templates: [{name: main, steps: [[{name: call, templateRef: {name: "%s", template: main}}]]}]
`, kind, name, callee)
}

func files(documents ...string) []model.File {
	return []model.File{triggertest.File(strings.Join(documents, "---\n"))}
}

func stocked(t *testing.T, documents ...string) (*triggertest.Home, *library.Library) {
	h := triggertest.New(t)
	l := h.Templates
	triggertest.Must(l.Create(t.Context(), files(documents...), false))(t)
	return h, l
}

func TestSubmissionsSeeStoredDocumentsAfterTheirOwn(t *testing.T) {
	const reader = `{kind: ClusterWorkflowTemplate, metadata: {name: reader}, spec: {entrypoint: main, templates: [{name: main,
  inputs: {parameters: [{name: p, valueFrom: {configMapKeyRef: {name: settings, key: k}}}]}, container: {command: [do], args: ["print {{inputs.parameters.p}}"]}}]}}
`
	documents := []string{
		printer("WorkflowTemplate", "say-one", "stored"), printer("WorkflowTemplate", "say-two", "two"), caller("WorkflowTemplate", "middle", "say-one"),
		reader, "{kind: ConfigMap, metadata: {name: settings}, data: {k: configured}}\n",
	}
	for want, submission := range map[string]runs.Submission{
		"stored":     {File: triggertest.File(caller("Workflow", "w", "middle"))},
		"own":        {Template: "middle", Library: files(printer("WorkflowTemplate", "say-one", "own"))},
		"configured": {Template: "reader"},
		"two":        {File: triggertest.File(caller("Workflow", "w", "say-{{workflow.parameters.which}}")), Parameters: []model.Parameter{{Name: "which", Value: "two"}}},
	} {
		h, _ := stocked(t, documents...)
		triggertest.Must(h.Submit(t.Context(), submission))(t)
		h.DriveAll()
		if !slices.Equal(h.Performed(), []string{"print " + want}) {
			t.Errorf("want %s, got %q", want, h.Performed())
		}
	}
}

func TestOnlyWhatIsNamedIsFetched(t *testing.T) {
	documents := []string{caller("WorkflowTemplate", "top", "t7")}
	for i := range 20 {
		documents = append(documents, printer("WorkflowTemplate", fmt.Sprint("t", i), "x"))
	}
	h, _ := stocked(t, documents...)
	h.Store.Touched.Store(0)
	if _, _, err := h.Compile(t.Context(), runs.Submission{Template: "top"}); err != nil || h.Store.Touched.Load() != 2 {
		t.Errorf("%d records were read; %v", h.Store.Touched.Load(), err)
	}
}

func TestAFaultOfTheStoreIsNotTheFilesFault(t *testing.T) {
	h, _ := stocked(t, printer("WorkflowTemplate", "a", "x"))
	h.Store.CrashAfter(-1)
	for _, submission := range []runs.Submission{{Template: "a"}, {File: triggertest.File(caller("Workflow", "w", "a"))}} {
		if _, _, err := h.Compile(t.Context(), submission); !errors.Is(err, triggertest.ErrCrashed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCreateStoresAllOrNothing(t *testing.T) {
	a, fresh := printer("WorkflowTemplate", "a", "x"), printer("WorkflowTemplate", "fresh", "x")
	_, l := stocked(t, a)
	for want, document := range map[string]string{
		`"absent" is not found`: caller("WorkflowTemplate", "b", "absent"),
		"cannot be stored":      printer("Workflow", "w", "x"),
		"given twice":           fresh,
		"exists already":        printer("WorkflowTemplate", "a", "changed"),
		"metadata.name":         "kind: ConfigMap\n",
	} {
		if _, err := l.Create(t.Context(), files(fresh, document), false); !runs.CallersFault(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
	triggertest.Must(l.Create(t.Context(), files(a), false))(t)
	if page := triggertest.Must(l.List(t.Context(), ""))(t); len(page.Items) != 1 {
		t.Errorf("stored: %v", page.Items)
	}
}

func TestDocumentsKeepTheirTextAndAreNamedByKind(t *testing.T) {
	ctx, cluster := t.Context(), printer("ClusterWorkflowTemplate", "a", "y")
	_, l := stocked(t, printer("WorkflowTemplate", "a", "x"), cluster, "kind: List\nitems: [{kind: ConfigMap, metadata: {name: c}, data: {k: v}}]\n")
	if _, err := l.Get(ctx, "a"); !errors.Is(err, runs.ErrConflict) {
		t.Errorf("an ambiguous name: %v", err)
	}
	if got := triggertest.Must(l.Get(ctx, "c"))(t).Source; !strings.Contains(got, `"k": "v"`) || strings.Contains(got, "List") {
		t.Errorf("an item of a list is stored as %s", got)
	}
	for name, kind := range map[string]string{
		"wftmpl/a": "WorkflowTemplate", "workflowtemplates/a": "WorkflowTemplate", "cwftmpl/a": "ClusterWorkflowTemplate",
	} {
		if got := triggertest.Must(l.Get(ctx, name))(t).Kind; got != kind {
			t.Errorf("%s is a %s", name, got)
		}
	}
	if err := l.Delete(ctx, "workflowtemplate/a"); err != nil {
		t.Fatal(err)
	}
	if got := triggertest.Must(l.Get(ctx, "a"))(t).Source; got != cluster {
		t.Errorf("got %q", got)
	}
	if err := l.Delete(ctx, "workflowtemplate/a"); !errors.Is(err, runs.ErrNotFound) {
		t.Errorf("deleting it again: %v", err)
	}
}

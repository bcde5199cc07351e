package trigger_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/schedule"
	"github.com/stile-workflows/stile/internal/service/trigger"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

const greet = `{kind: WorkflowTemplate, metadata: {name: greet}, spec: {entrypoint: main,
  arguments: {parameters: [{name: name}, {name: greeting, value: Hi}]},
  templates: [{name: main, container: {command: [do], args: ["print {{workflow.parameters.greeting}} {{workflow.parameters.name}}"]}}]}}`

func newService(t *testing.T) (*triggertest.Home, *service.Service) {
	home := triggertest.New(t)
	h := service.New(service.Config{Runs: home.Config.Runs, Home: home.Config.Home})
	home.TellOwner = h.TellOwner
	triggertest.Must(h.Templates().Create(t.Context(), []model.File{triggertest.File(greet)}, false))(t)
	return home, h
}

func sample(t *testing.T, name string) []byte {
	return triggertest.Must(os.ReadFile("../../../events/samples/" + name + ".json"))(t)
}

func TestEachSampleStartsItsRunsOnce(t *testing.T) {
	home, h := newService(t)
	ctx := t.Context()
	triggertest.Must(h.Schedules().Create(ctx, schedule.Definition{
		File:       triggertest.File(`{kind: CronWorkflow, metadata: {name: nightly}, spec: {schedules: ["0 3 * * *"], workflowSpec: {workflowTemplateRef: {name: greet}}}}`),
		Parameters: []model.Parameter{{Name: "name", Value: "night"}},
	}))(t)
	deliver := func(idOfRun string) [3]trigger.Started {
		if _, _, err := trigger.Fire(ctx, h, sample(t, "firing")); err != nil {
			t.Fatal(err)
		}
		return [...]trigger.Started{
			triggertest.Must(trigger.Start(ctx, h, idOfRun, sample(t, "start-run")))(t),
			triggertest.Must(trigger.Start(ctx, h, "b", sample(t, "start-batch")))(t),
			triggertest.Must(trigger.Start(ctx, h, "c", []byte(`{"version": 1, "template": "greet", "parameters": {"name": "{{workflow.uid}}", "greeting": [1.0, null]}}`)))(t),
		}
	}
	first, second := deliver("a"), deliver("sent again")
	home.DriveAll()
	if err := h.Templates().Delete(ctx, "greet"); err != nil {
		t.Fatal(err)
	}
	if third := deliver("a"); first != second || first != third {
		t.Errorf("the deliveries gave %v, %v and %v", first, second, third)
	}
	home.DriveAll()
	want := []string{"print Hallo Edsger", "print Hello Ada", "print Hello Grace", "print Hi Ada", "print Hi night", "print [1.0,null] {{workflow.uid}}"}
	if !slices.Equal(home.Performed(), want) {
		t.Errorf("ran %q", home.Performed())
	}
}

func TestBadMessages(t *testing.T) {
	home, h := newService(t)
	for body, want := range map[string]string{
		``:                                    "not JSON",
		`{"version": 1} {}`:                   "not JSON",
		`[]`:                                  "a JSON object",
		"{\"template\": \"\xff\"}":            "not UTF-8",
		`{"template": "greet"}`:               `needs "version"`,
		`{"version": 2, "new": true}`:         "upgrade",
		`{"version": 1}`:                      `needs "template"`,
		`{"version": 1, "template": 7}`:       `"template" cannot be a JSON number`,
		`{"version": 1, "templat": "greet"}`:  `unknown field "templat"`,
		`{"version": 1, "template": "other"}`: "no stored template",
		`{"version": 1, "template": "greet"}`: `"name" has no value`,
		`{"version": 1, "template": "greet", "parameters": ["name"]}`:                   "must be an object",
		`{"version": 1, "template": "greet", "parameters": {"name": "a", "name": "b"}}`: `"name" twice`,
		`{"version": 1, "template": "greet", "parameters": {"name": "a"}, "name": "?"}`: "cannot name a run",
		`{"version": 1, "template": "greet", "batch": {"rows": []}}`:                    "but this has 0",
	} {
		if _, err := trigger.Start(t.Context(), h, "id", []byte(body)); !trigger.Bad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
	if _, _, err := trigger.Fire(t.Context(), h, []byte(`{"version": 1, "schedule": "a", "scheduledTime": "<aws.scheduler.scheduled-time>"}`)); !trigger.Bad(err) {
		t.Errorf("a placeholder that was not filled: %v", err)
	}
	if len(home.Names()) > 0 {
		t.Errorf("started %q", home.Names())
	}
}

func TestAKeyStandsForOneMessage(t *testing.T) {
	_, h := newService(t)
	start := func(rest string) error {
		_, err := trigger.Start(t.Context(), h, "id", []byte(`{"version": 1, "idempotencyKey": "k", `+rest+`}`))
		return err
	}
	if err := start(`"template": "greet", "parameters": {"name": "a"}`); err != nil {
		t.Fatal(err)
	}
	for _, other := range []string{`"template": "greet", "parameters": {"name": "b"}`, `"template": "greet"`, `"template": "absent"`} {
		if err := start(other); !trigger.Bad(err) {
			t.Errorf("%s: got %v", other, err)
		}
	}
}

func TestAFaultIsPassingAndTheNextDeliveryMendsIt(t *testing.T) {
	for writes := -1; ; writes++ {
		home, h := newService(t)
		home.Store.CrashAfter(writes)
		_, err := trigger.Start(t.Context(), h, "id", sample(t, "start-run"))
		if !home.Store.Recover() {
			return
		}
		triggertest.Must(trigger.Start(t.Context(), h, "id", sample(t, "start-run")))(t)
		home.DriveAll()
		if err == nil || trigger.Bad(err) || len(home.Performed()) != 1 {
			t.Fatalf("after %d writes: %v; ran %q", writes, err, home.Performed())
		}
	}
}

package compatibility_test

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/ansible"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/batch"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/schedule"
	"github.com/stile-workflows/stile/internal/storage/journal"
)

// An idempotency key is stored with the hash of this JSON, so a repeat that comes after an upgrade must give the same.
func TestRequestsHashAsTheyDid(t *testing.T) {
	const (
		options    = `{"Dir":"","Inventories":null,"ExtraVars":null,"Forks":0,"Limit":"","Tags":null,"SkipTags":null`
		start      = `{"File":{"name":"","data":null},"Template":""`
		rest       = `,"Library":null,"Parameters":null,"Entrypoint":"","Data":null,"Name":"","GenerateName":"","Labels":null,"Host":{}`
		submission = start + rest + `}`
		launch     = `{"Program":null,"Name":"","Host":{},"ScheduledAt":0,"Owner":{"kind":"","name":""},"Key":"","Digest":""`
	)
	gathered := ansible.Gathered{Options: ansible.Options{Env: map[string]string{"A": "b"}}, Modes: map[string]uint32{"a": 1}}
	for want, request := range map[string]any{
		submission: runs.Submission{Key: "k"},
		start + `,"Playbook":{"File":"","Options":` + options + `},"Files":null,"Folders":null}` + rest + `,"ScheduledAt":1}`: runs.Submission{
			Playbook: &ansible.Gathered{}, ScheduledAt: 1,
		},
		`{"File":"","Options":` + options + `,"Env":{"A":"b"}},"Files":null,"Folders":null,"Modes":{"a":1}}`: gathered,
		launch + `}`:           runs.Launch{},
		launch + `,"ID":"id"}`: runs.Launch{ID: "id"},
		`{"Submission":` + submission + `,"Rows":null,"Sheet":{"name":"","data":null},"Parallelism":0}`: batch.Request{},
	} {
		if got, err := json.Marshal(request); err != nil || string(got) != want {
			t.Errorf("a %T is\n%s, %v; want\n%s", request, got, err, want)
		}
	}
}

// A field with no name in its tag is stored under its Go name, which a renaming would change unnoticed.
func TestWhatIsStoredOrHashedNamesItsFields(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] || !strings.Contains(of.PkgPath(), "stile") && of.Name() != "" {
			return
		}
		seen[of] = true
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
				if !field.IsExported() || name == "-" {
					continue
				}
				if name == "" && !field.Anonymous {
					t.Errorf("%s.%s has no name in its tag", of, field.Name)
				}
				walk(field.Type)
			}
		}
	}
	for _, stored := range []any{
		runs.Launch{}, batch.Request{}, schedule.Definition{}, journal.Summary{}, journal.Opening{},
		model.State{}, model.Changes{}, model.Event{}, model.Cron{}, model.Instance{},
	} {
		walk(reflect.TypeOf(stored))
	}
}

// Generated clients have types of these names, which the API derives from the names of Go's.
func TestTheAPIKeepsTheNamesOfItsSchemas(t *testing.T) {
	const released = `Answered Approval Artifact Batch BatchPage BatchRequest Call Condition Consent Counts Error Execution FailedRow
		Failure History HostMount Installation Instance InstanceList InstanceMetadata InstanceReceipt InstanceSpec InstanceStatus Item
		ItemProgress List LogChunk LogPage Mending Metadata Node Outcome Outputs Page Parameter ParameterChange Plan Playbook Problem
		Question Reason Recap Receipt Rejection Resubmission Run RunEnvelope Schedule ScheduleDefinition Source Spec Status Template
		TemplateFiles TemplateRef Templates Try Values WaitingTask`
	text, err := os.ReadFile("../../../docs/openapi.json")
	check(t, err)
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	check(t, json.Unmarshal(text, &document))
	for name := range strings.FieldsSeq(released) {
		if document.Components.Schemas[name] == nil {
			t.Errorf("the schema %s is gone", name)
		}
	}
}

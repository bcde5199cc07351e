package runs_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
)

func TestNames(t *testing.T) {
	h := newHome(t)
	first, second := h.launch(exitWithParameter, runs.Launch{}), h.launch(exitWithParameter, runs.Launch{})
	if first.Name != "w" || !strings.HasPrefix(second.Name, "w-") {
		t.Errorf("the names are %s and %s", first.Name, second.Name)
	}
	for name, want := range map[string]model.RunID{"w": first.ID, runs.Latest: second.ID} {
		if id, err := h.Resolve(t.Context(), name); id != want {
			t.Errorf("%s is %s, want %s: %v", name, id, want, err)
		}
	}
	_, err := h.Resolve(t.Context(), "nope")
	h.expect(err, runs.ErrNotFound)
	_, err = h.Launch(t.Context(), runs.Launch{Program: enginetest.Compile(t, exitWithParameter), Name: "a/b"})
	h.expect(err, runs.ErrRefused)
}

func TestASuffixKeepsANameWithinItsLimit(t *testing.T) {
	h := newHome(t)
	long := runs.Launch{Name: strings.Repeat("n", 253)}
	h.launch(exitWithParameter, long)
	if second := h.launch(exitWithParameter, long); len(second.Name) != 253 {
		t.Errorf("the name has %d characters", len(second.Name))
	}
}

func TestAResubmissionIsNamedAfterItsRun(t *testing.T) {
	h := newHome(t)
	name := h.launch(exitWithParameter, runs.Launch{Name: "mine"}).Name
	for range 2 {
		receipt, err := h.Resubmit(t.Context(), name, runs.Resubmission{})
		h.expect(err, nil)
		name = receipt.Metadata.Name
		if !strings.HasPrefix(name, "mine-") || len(name) != len("mine-12345") || len(receipt.Notices) > 0 {
			t.Errorf("it is named %s, with the notices %q", name, receipt.Notices)
		}
	}
}

func TestAKeyGivesOneRun(t *testing.T) {
	h := newHome(t)
	launch := runs.Launch{Program: enginetest.Compile(t, exitWithParameter), Key: "k"}
	h.startErr = errors.New("throttled")
	_, err := h.Launch(t.Context(), launch)
	h.expect(err, h.startErr)
	h.startErr, h.started = nil, nil

	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := h.Launch(t.Context(), launch); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	page, _ := h.List(t.Context(), runs.Filter{})
	if started := slices.Compact(h.started); len(page.Runs) != 1 || len(started) != 1 {
		t.Errorf("there are %d runs, and %v were started", len(page.Runs), started)
	}
	launch.Name = "another"
	_, err = h.Launch(t.Context(), launch)
	h.expect(err, runs.ErrConflict)
}

func TestARepeatOutlivesWhatItNames(t *testing.T) {
	h := newHome(t)
	h.drive(h.launch(exitWithParameter, runs.Launch{}).ID)
	first, err := h.Resubmit(t.Context(), "w", runs.Resubmission{Key: "k"})
	h.expect(err, nil)
	h.expect(h.Delete(t.Context(), "w"), nil)
	again, err := h.Resubmit(t.Context(), "w", runs.Resubmission{Key: "k"})
	h.expect(err, nil)
	if again.Metadata.UID != first.Metadata.UID {
		t.Errorf("first %s, and then %s", first.Metadata.Name, again.Metadata.Name)
	}
	_, err = h.Resubmit(t.Context(), "other", runs.Resubmission{Key: "k"})
	h.expect(err, runs.ErrNotFound)
}

func TestARepeatOutlivesTheServersSettings(t *testing.T) {
	h := newHome(t)
	file := model.File{Name: "w.yaml", Data: []byte("apiVersion: stile/v1\nkind: Workflow\nmetadata: {name: w}\nspec: {entrypoint: a, templates: [{name: a, suspend: {}}]}")}
	for _, dir := range []string{"/one", "/another"} {
		receipt, err := h.Submit(t.Context(), runs.Submission{File: file, Key: "k", Host: model.Host{Dir: dir}})
		h.expect(err, nil)
		if receipt.Metadata.Name != "w" {
			t.Errorf("from %s it is %s", dir, receipt.Metadata.Name)
		}
	}
}

package compatibility_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/instance"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

// In v1-launches, version 1 made each batch, schedule and instance, launched its first run and drove
// that, but crashed after as many writes as the number in its name. A batch has two rows, one at a time.
func TestLaunchesThatVersion1LeftInFlightGoOn(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1-launches")))
	inHome(t, "sqlite", dir, func(h *home) {
		h.healAndDrive()
		var owed []string
		// each visits the owners that were recorded. Those before firstDriven still owe their first step.
		each := func(kind string, firstRecorded, firstDriven, last int, step string, succeeded func(name string) bool) {
			for writes := firstRecorded; writes <= last; writes++ {
				name := fmt.Sprint(kind, "-", writes)
				if writes < firstDriven {
					owed = append(owed, "print "+name+step)
				}
				if !succeeded(name) {
					t.Errorf("%s has not succeeded", name)
				}
			}
		}
		each("batch", 5, 9, 17, " a", func(name string) bool {
			owed = append(owed, "print "+name+" b")
			got, err := h.service.Batches().Get(t.Context(), name, "")
			return err == nil && got.Phase == model.Succeeded && got.Succeeded == 2
		})
		each("schedule", 1, 6, 10, "", func(name string) bool {
			got, err := h.service.Schedules().Get(t.Context(), name)
			return err == nil && got.Succeeded == 1 && len(got.Active) == 0
		})
		each("instance", 2, 7, 11, "", func(name string) bool {
			got, err := h.service.Instances().Get(t.Context(), name)
			return err == nil && got.Status.Phase == instance.Succeeded
		})
		slices.Sort(owed)
		slices.Sort(h.performed)
		h.expectPerformed(owed...)
	})
}

// healAndDrive heals through a home that drives nothing, since healing starts several runs at once.
func (h *home) healAndDrive() {
	runs := h.service.Journals()
	check(h.T, service.New(service.Config{Runs: runs, Home: workflowtest.IdleHome{}}).HealTriggers(h.Context()))
	open, err := runs.Open.List(h.Context(), store.Query{})
	check(h.T, err)
	for _, row := range open {
		check(h.T, h.Start(h.Context(), model.RunID(row.Name), 0))
	}
}

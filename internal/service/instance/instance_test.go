package instance_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/instance"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

const small = `
kind: Package
metadata: {name: small}
spec:
  version: "1"
  parameters: [{name: size, default: 0}]
  items: [{name: a, apply: up, delete: down}]
  templates:
  - {name: up, container: {command: [x], args: ["print up {{workflow.parameters.size}}"]}}
  - {name: down, container: {command: [x], args: [print down]}}
`

// bench drives a run only when it is told to.
type bench struct {
	*triggertest.Home
	t         *testing.T
	instances *instance.Instances
}

func newBench(t *testing.T) bench {
	home := triggertest.New(t)
	instances := instance.New(home.Service, nil)
	home.Tell(instances)
	return bench{home, t, instances}
}

func apply(n int) instance.Request {
	return instance.Request{Name: "x", Files: []model.File{triggertest.File(small)}, Parameters: []model.Parameter{{Name: "size", Value: fmt.Sprint(n)}}}
}

var deletion = instance.Request{Name: "x", Delete: true}

func (b bench) change(request instance.Request) instance.Receipt {
	b.t.Helper()
	return triggertest.Must(b.instances.Change(b.t.Context(), request))(b.t)
}

func (b bench) status() instance.Status {
	b.t.Helper()
	return triggertest.Must(b.instances.Get(b.t.Context(), "x"))(b.t).Status
}

func (b bench) expectGone() {
	b.t.Helper()
	if found, err := b.instances.Get(b.t.Context(), "x"); !errors.Is(err, runs.ErrNotFound) {
		b.t.Fatalf("the instance is %+v: %v", found, err)
	}
}

func (b bench) expectPerformed(want ...string) {
	b.t.Helper()
	if got := b.Performed(); !slices.Equal(got, want) {
		b.t.Fatalf("the steps were %q, want %q", got, want)
	}
}

func TestACrashAtAnyWriteHeals(t *testing.T) {
	for _, healer := range []string{"the same change", "Heal"} {
		for writes, crashed := 0, true; crashed; writes++ {
			b := newBench(t)
			b.Store.CrashAfter(writes)
			crashed = false
			for _, request := range []instance.Request{apply(1), apply(2), deletion} {
				receipt, err := b.instances.Change(t.Context(), request)
				if err == nil {
					err = b.Drive(receipt.Job)
				}
				if err == nil {
					continue
				}
				crashed = b.Store.Recover()
				if !crashed {
					t.Fatal(err)
				}
				if healer == "Heal" {
					if err := b.instances.Heal(t.Context()); err != nil {
						t.Fatal(err)
					}
					b.DriveAll()
					if found, err := b.instances.Get(t.Context(), "x"); err == nil && found.Status.Job != nil {
						t.Fatalf("after %d writes, Heal left %+v", writes, found.Status.Job)
					}
				}
				if _, err := b.instances.Change(t.Context(), request); err != nil && !errors.Is(err, runs.ErrNotFound) {
					t.Fatalf("after %d writes: %v", writes, err)
				}
				b.DriveAll()
			}
			b.Store.Recover()
			b.expectGone()
			b.expectPerformed("print down", "print up 1", "print up 2")
		}
	}
}

func TestAWriteThatReportsAConflictCountsOnce(t *testing.T) {
	b := newBench(t)
	b.Store.Echo.Store(true)
	for _, request := range []instance.Request{apply(1), {Name: "x", Plan: "deploy"}} {
		if receipt := b.change(request); receipt.Plan != "deploy" || !slices.Equal(b.Open(), []model.RunID{receipt.Job}) {
			t.Fatalf("the receipt is %+v, and the open runs are %v", receipt, b.Open())
		}
		b.DriveAll()
	}
	if history := triggertest.Must(b.instances.History(t.Context(), "x"))(t); len(history.Items) != 2 {
		t.Errorf("the history is %+v", history)
	}
}

func TestADisplacedPlanEndsBeforeTheNextBegins(t *testing.T) {
	b := newBench(t)
	first, second, third := b.change(apply(1)), b.change(apply(2)), b.change(apply(3))
	if status := b.status(); !slices.Equal(b.Open(), []model.RunID{first.Job}) || status.Next.Job != third.Job || status.Awaits(second.Job) {
		t.Fatalf("the open runs are %v, and the instance is %+v", b.Open(), status)
	}
	b.DriveAll()
	b.expectPerformed("print up 3")
	var phases []model.Phase
	for _, execution := range triggertest.Must(b.instances.History(t.Context(), "x"))(t).Items {
		phases = append(phases, execution.Phase)
	}
	if !slices.Equal(phases, []model.Phase{model.Succeeded, model.Failed, model.Skipped}) {
		t.Errorf("the history has %v", phases)
	}
}

func TestHealingReadsNoIdleInstance(t *testing.T) {
	b := newBench(t)
	b.change(apply(1))
	b.DriveAll()
	before := b.Store.Touched.Load()
	if err := b.instances.Heal(t.Context()); err != nil || b.Store.Touched.Load() != before {
		t.Errorf("Heal touched %d records: %v", b.Store.Touched.Load()-before, err)
	}
}

func TestARunOfAForgottenInstanceCountsForNothing(t *testing.T) {
	b := newBench(t)
	old := b.change(apply(1))
	b.change(instance.Request{Name: "x", Delete: true, Force: true})
	b.expectGone()
	fresh := b.change(apply(2))
	if err := b.Drive(old.Job); err != nil {
		t.Fatal(err)
	}
	if status := b.status(); !status.Awaits(fresh.Job) || status.Plans["deploy"].LastRun != nil {
		t.Errorf("the new instance is %+v", status)
	}
	b.DriveAll()
	b.expectPerformed("print up 2")
}

func TestAPlanIsNotRepeatedOutsideItsInstance(t *testing.T) {
	b := newBench(t)
	run := b.change(apply(1)).Run
	b.DriveAll()
	_, retry := b.Retry(t.Context(), run, runs.RetryRequest{RetryOptions: model.RetryOptions{From: []string{"a"}}})
	_, resubmit := b.Resubmit(t.Context(), run, runs.Resubmission{})
	for _, err := range []error{retry, resubmit} {
		if !errors.Is(err, runs.ErrRefused) || !strings.Contains(err.Error(), "stile instance apply") {
			t.Errorf("got %v", err)
		}
	}
}

func TestNothingIsStoredByADryRunOrARefusal(t *testing.T) {
	b := newBench(t)
	dry, unfit := apply(1), apply(1)
	dry.DryRun = true
	unfit.Files = []model.File{triggertest.File(small + "  serviceAccountName: absent\n")}
	if receipt := b.change(dry); receipt.Plan != "deploy" || !slices.Equal(receipt.Added, []string{"a"}) {
		t.Errorf("the dry run gave %+v", receipt)
	}
	if _, err := b.instances.Change(t.Context(), unfit); !errors.Is(err, runs.ErrRefused) {
		t.Errorf("a package that the home cannot run gave %v", err)
	}
	for _, unfit.Name = range []string{"", "A", strings.Repeat("a", 2000)} {
		if _, err := b.instances.Change(t.Context(), unfit); !errors.Is(err, runs.ErrRefused) || !strings.Contains(err.Error(), "cannot name an instance") {
			t.Errorf("the name %.10q gave %v", unfit.Name, err)
		}
	}
	b.expectGone()
	if len(b.Names()) > 0 {
		t.Errorf("there are the runs %v", b.Names())
	}
}

func TestANewerRecordIsRefused(t *testing.T) {
	b := newBench(t)
	table := record.NewTable[model.Instance](b.Journals().Storage, "instance")
	triggertest.Must(table.Put(t.Context(), "x", store.Absent, model.Instance{Format: model.InstanceFormat + 1, Name: "x"}))(t)
	if _, err := b.instances.Change(t.Context(), apply(1)); !errors.Is(err, codec.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

// Package triggertest has a home for the tests of templates, schedules, batches
// and instances: on SQLite, with the real driver, and with a store that can crash.
package triggertest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/enginetest"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/driver"
	"github.com/stile-workflows/stile/internal/service/launcher"
	"github.com/stile-workflows/stile/internal/service/library"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

// Home drives a run only when the test says so. Its steps obey enginetest.Perform.
type Home struct {
	*runs.Service
	// Config is that of the Service, for a test that builds another on it.
	Config    runs.Config
	Store     *Store
	Templates *library.Library
	// TellOwner, if set, is a run's last effect.
	TellOwner func(ctx context.Context, state *model.State) error
	t         testing.TB

	mu        sync.Mutex
	performed []string
}

// New returns an empty home.
func New(t testing.TB) *Home {
	storage := workflowtest.Storage(t)
	h := &Home{t: t, Store: &Store{Store: storage.Store}}
	storage.Store = h.Store
	h.Templates = library.New(storage)
	h.Config = runs.Config{Runs: journal.New(storage), Home: backstage{Home: h}, Library: h.Templates}
	h.Service = runs.New(h.Config)
	return h
}

// Tell has an owner told of each run's end.
func (h *Home) Tell(owner launcher.Owner) {
	h.TellOwner = func(ctx context.Context, state *model.State) error {
		if state.Submission.Owner.Kind == "" {
			return nil
		}
		return launcher.Ended(ctx, h.Service, owner, state)
	}
}

// File makes a file of a text.
func File(text string) model.File { return model.File{Name: "file", Data: []byte(text)} }

// Must returns a check that fails a test if a call failed, and else gives its value.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Open lists the runs that are stored and not closed, oldest first.
func (h *Home) Open() (ids []model.RunID) {
	h.t.Helper()
	for _, row := range Must(h.Journals().Open.List(h.t.Context(), store.Query{}))(h.t) {
		if _, err := h.Journals().Summaries.Get(h.t.Context(), row.Name); err == nil {
			ids = append(ids, model.RunID(row.Name))
		}
	}
	return ids
}

// Names lists the runs, sorted.
func (h *Home) Names() (names []string) {
	h.t.Helper()
	for _, run := range Must(h.List(h.t.Context(), runs.Filter{}))(h.t).Runs {
		names = append(names, run.Name)
	}
	slices.Sort(names)
	return names
}

// Drive takes a run to its end.
func (h *Home) Drive(id model.RunID) error {
	d := driver.Driver{Runs: h.Journals(), Executor: backstage{Home: h}, Home: backstage{Home: h}, Capacity: 8, Poll: time.Hour}
	_, err := d.Drive(h.t.Context(), id, driver.Options{})
	return err
}

// DriveAll drives runs until none is open.
func (h *Home) DriveAll() {
	h.t.Helper()
	for open := h.Open(); len(open) > 0; open = h.Open() {
		for _, id := range open {
			if err := h.Drive(id); err != nil {
				h.t.Fatal(err)
			}
		}
	}
}

// Performed lists, sorted, the first argument of each step that ran.
func (h *Home) Performed() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(slices.Values(h.performed))
}

// backstage is what the service and the driver need of a Home.
type backstage struct {
	*Home
	workflowtest.IdleHome
}

func (backstage) Admit(program *model.Program) []model.Problem {
	if program.ServiceAccount == "absent" {
		return []model.Problem{{Message: "there is no such runner"}}
	}
	return nil
}

func (b backstage) Ended(ctx context.Context, state *model.State) error {
	if b.TellOwner == nil {
		return nil
	}
	return b.TellOwner(ctx, state)
}

func (b backstage) Execute(_ context.Context, task *model.Task, _ func(string)) model.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.performed = append(b.performed, task.Action.Pod.Containers[0].Args[0])
	result, _, err := enginetest.Perform(task)
	if err != nil {
		b.t.Error(err)
	}
	return result
}

// ErrCrashed is what a Store returns between CrashAfter and Recover.
var ErrCrashed = errors.New("the process has crashed")

// Store counts what is done with records, and can fail from some write on.
type Store struct {
	store.Store
	// Touched counts the records that were read or written, and Conflicts the writes that lost.
	Touched, Conflicts atomic.Int64
	// Echo makes each conditional write report a conflict though it took effect, as one that the SDK repeats may.
	Echo atomic.Bool

	armed atomic.Bool
	left  atomic.Int64
	cue   atomic.Pointer[cue]
}

type cue struct {
	kind string
	do   func()
}

// BeforeReading does something once, just before a record of a kind is next read, as another process might.
func (s *Store) BeforeReading(kind string, do func()) { s.cue.Store(&cue{kind, do}) }

// CrashAfter lets so many more records be written.
func (s *Store) CrashAfter(writes int) {
	s.left.Store(int64(writes))
	s.armed.Store(true)
}

// Recover lets writes through again, and reports whether any was refused.
func (s *Store) Recover() (crashed bool) { return s.armed.Swap(false) && s.left.Load() < 0 }

func (s *Store) crashes() bool { return s.armed.Load() && s.left.Add(-1) < 0 }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Record, error) {
	if c := s.cue.Load(); c != nil && c.kind == key.Kind && s.cue.CompareAndSwap(c, nil) {
		c.do()
	}
	s.Touched.Add(1)
	if s.armed.Load() && s.left.Load() < 0 {
		return store.Record{}, ErrCrashed
	}
	return s.Store.Get(ctx, key)
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) ([]store.Record, error) {
	records, err := s.Store.List(ctx, query)
	s.Touched.Add(int64(len(records)))
	return records, err
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, record store.Record) (store.Version, error) {
	s.Touched.Add(1)
	if s.crashes() {
		return "", ErrCrashed
	}
	version, err := s.Store.Put(ctx, record)
	if errors.Is(err, store.ErrConflict) {
		s.Conflicts.Add(1)
	} else if err == nil && record.Version != store.Any && s.Echo.Load() {
		return "", store.ErrConflict
	}
	return version, err
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, key store.Key, seen store.Version) error {
	if s.crashes() {
		return ErrCrashed
	}
	return s.Store.Delete(ctx, key, seen)
}

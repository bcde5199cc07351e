package simulation

import (
	"context"
	"slices"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// ledger remembers every run that was ever stored, also once that has expired.
type ledger struct {
	*world
	// admit checks a run as it is stored, against those before it.
	admit func(run storedRun, before []storedRun)

	mu   sync.Mutex
	runs []storedRun
}

// storedRun is a run as it stands.
type storedRun struct {
	*model.State
	// halted says that it has been told to stop or terminate.
	halted bool
}

func (r storedRun) ended() bool     { return r.Status().Phase.Terminal() }
func (r storedRun) succeeded() bool { return r.Status().Phase == model.Succeeded }

// going reports whether it may yet start a step, other than in a retry by hand.
func (r storedRun) going() bool { return !r.ended() && !r.halted && r.Tries() == 1 }

func (r storedRun) began() bool {
	return slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Status.Attempt > 0 })
}

// lost reports whether it, or a step of it, was given up after too many faults.
func (r storedRun) lost() bool {
	return slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Status.Reason == model.ReasonLost })
}

func (l *ledger) append(ctx context.Context, id model.RunID, entry store.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	had, _ := l.memory.Entries(ctx, id, 1)
	if len(had) == 0 && entry.Seq > 1 {
		return store.ErrConflict // A stale driver writes to a run that has expired.
	}
	if err := l.memory.Append(ctx, id, entry); err != nil {
		return err
	}
	if open, _ := l.truth.IsOpen(ctx, id); !open && len(had) == 0 {
		return nil // A slow launch writes to one that has expired. The referee would see it run.
	}
	j, err := l.truth.Load(ctx, id)
	if err != nil {
		l.violate("a run cannot be read: %v", err)
		return nil
	}
	if len(had) > 0 {
		l.noteHalts()
		for i, run := range slices.Backward(l.runs) {
			if run.Submission.ID == id {
				l.runs[i].State = j.State
				break
			}
		}
		return nil
	}
	l.runs = append(l.runs, storedRun{State: j.State})
	l.noteHalts()
	run, before := l.runs[len(l.runs)-1], l.runs[:len(l.runs)-1]
	if owner := run.Submission.Owner; slices.ContainsFunc(before, func(r storedRun) bool { return r.Submission.Owner == owner }) {
		l.violate("%s is launched twice", run.Submission.Name)
	}
	l.admit(run, before)
	return nil
}

// noteHalts misses none, since an item leaves an inbox only after an entry.
func (l *ledger) noteHalts() {
	for i, run := range l.runs {
		if run.halted || run.ended() {
			continue
		}
		waiting, _, _ := l.truth.Inbox(l.over, run.Submission.ID)
		l.runs[i].halted = slices.ContainsFunc(waiting, func(e model.Event) bool {
			return e.Kind == model.EventStop || e.Kind == model.EventTerminate
		})
	}
}

func (l *ledger) all() []storedRun {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteHalts()
	return slices.Clone(l.runs)
}

func count(runs []storedRun, matches func(storedRun) bool) (n int) {
	for _, run := range runs {
		if matches(run) {
			n++
		}
	}
	return n
}

// Package lock keeps the mutexes and semaphores that runs share.
//
// A lock's holders are one record, and that alone keeps others out. Each run
// that waits has a record of its own, named so that they are listed in order.
// So no operation costs more for a long queue. Package locking has the rules.
package lock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/locking"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Locks is all the locks in one storage.
type Locks struct {
	runs *journal.Runs
	// tickets is by the digest of the lock's name, and queues by queuePrefix and rank.
	tickets record.Table[[]ticket]
	queues  record.Table[waiting]
	// nested has those of queues that have a waiter below a holder again, by run and lock.
	nested record.Table[waiting]
	// alive reports whether a run would take a lock now, if it were woken.
	alive func(ctx context.Context, run model.RunID) (bool, error)
}

// New returns the locks of some runs. A holder keeps its locks until its run is
// closed. A waiter that is not alive keeps its place, but is not waited for.
func New(runs *journal.Runs, alive func(ctx context.Context, run model.RunID) (bool, error)) *Locks {
	return &Locks{
		runs: runs, alive: alive,
		tickets: record.NewTable[[]ticket](runs.Storage, "lock"),
		queues:  record.NewDisposableTable[waiting](runs.Storage, "queue"),
		nested:  record.NewDisposableTable[waiting](runs.Storage, "nested"),
	}
}

// ticket is a node's place in a lock.
type ticket struct {
	Run  model.RunID  `json:"run"`
	Node model.NodeID `json:"node"`
	// Seq is how far the run's journal had come when the place was taken. The
	// next entry either records the node as a holder, or makes the ticket void.
	Seq uint64 `json:"seq"`
	// Held is unset in format 1, where the record was the whole queue, with the holders at its front.
	Held bool `json:"held,omitempty"`
}

func (t ticket) id() locking.ID { return locking.ID{Run: t.Run, Node: t.Node} }

// held returns the tickets of a record's holders. The waiters of format 1 join the queue again when they are next driven.
func held(stored []ticket, limit int) (tickets []ticket) {
	for i, t := range stored {
		if t.Held || i < limit {
			tickets = append(tickets, ticket{t.Run, t.Node, t.Seq, true})
		}
	}
	return tickets
}

// waiting is the first of one run's waiters for one lock, as of entry Seq of its journal.
type waiting struct {
	Run     model.RunID    `json:"run"`
	Rank    string         `json:"rank"`
	Seq     uint64         `json:"seq"`
	Waiters []model.Waiter `json:"waiters"`
}

func (w waiting) all() []locking.Waiter {
	all := make([]locking.Waiter, len(w.Waiters))
	for i, waiter := range w.Waiters {
		all[i] = locking.Waiter{Waiter: waiter, Run: w.Run, Rank: w.Rank}
	}
	return all
}

// digest stands for a lock in the names of records, which are not sealed: its name may be made from a secret.
func digest(lock string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(lock))) }

func queuePrefix(lock string) string { return digest(lock) + "/" }

func nestedPrefix(run model.RunID) string { return string(run) + "/" }

// change replaces a lock's tickets atomically, and returns those before and after.
func (l *Locks) change(
	ctx context.Context, lock model.Claim, edit func([]ticket) ([]ticket, error),
) (before, after []ticket, err error) {
	row, err := l.tickets.Update(ctx, digest(lock.Name), func(stored *[]ticket, exists bool) (_ record.Action, err error) {
		if !exists {
			if err := l.moveFormat1(ctx, lock.Name); err != nil {
				return record.Keep, err
			}
		}
		before = held(*stored, lock.Limit)
		after, err = edit(slices.Clone(before))
		*stored = after
		switch {
		case err != nil || slices.Equal(after, before):
			return record.Keep, err
		case len(after) == 0:
			return record.Remove, nil
		default:
			return record.Write, nil
		}
	})
	switch {
	case errors.Is(err, errMoved):
	case row.Damage == nil:
		return before, after, err
	default:
		if err := l.rebuild(ctx, lock.Name, row); err != nil {
			return nil, nil, err
		}
	}
	return l.change(ctx, lock, edit)
}

var errMoved = errors.New("the lock's record has been moved")

// moveFormat1 renames the record that format 1 kept under a lock's own name, and then returns errMoved.
func (l *Locks) moveFormat1(ctx context.Context, lock string) error {
	if !utf8.ValidString(lock) { // so no record can have had that name
		return nil
	}
	old, err := l.tickets.Get(ctx, lock)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case old.Damage != nil:
		err = l.rebuild(ctx, lock, record.Row[[]ticket]{Name: digest(lock), Version: store.Absent, Damage: old.Damage})
	case err == nil:
		_, _, err = l.tickets.Claim(ctx, digest(lock), old.Value)
	}
	if err != nil {
		return err
	}
	return cmp.Or(l.tickets.Purge(ctx, lock), errMoved)
}

// evictClosed frees the places of runs that were ended without a driver, and reports whether there were any.
func (l *Locks) evictClosed(ctx context.Context, lock model.Claim) (bool, error) {
	before, after, err := l.change(ctx, lock, func(tickets []ticket) (kept []ticket, err error) {
		open := map[model.RunID]bool{}
		for _, t := range tickets {
			if !open[t.Run] {
				if open[t.Run], err = l.runs.IsOpen(ctx, t.Run); err != nil {
					return nil, err
				}
			}
			if open[t.Run] {
				kept = append(kept, t)
			}
		}
		return kept, nil
	})
	return len(after) < len(before), err
}

// Holders returns the nodes that hold a lock.
func (l *Locks) Holders(ctx context.Context, lock model.Claim) ([]locking.ID, error) {
	tickets, _, err := l.change(ctx, lock, func(tickets []ticket) ([]ticket, error) { return tickets, nil })
	holders := make([]locking.ID, len(tickets))
	for i, t := range tickets {
		holders[i] = t.id()
	}
	return holders, err
}

// First returns the waiter at the front of a lock's queue. Its Run is empty if there is none.
func (l *Locks) First(ctx context.Context, lock string) (locking.ID, error) {
	b := l.board(ctx, &locking.Demands{})
	first := b.first(lock)
	return first, b.err
}

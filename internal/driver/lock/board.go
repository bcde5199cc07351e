package lock

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/stile-workflows/stile/engine/locking"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// board is a locking.Board that reads each record once, when it is first needed.
// The waiters of its own run it takes from memory. Check err before trusting it.
type board struct {
	locks *Locks
	ctx   context.Context
	own   *locking.Demands
	err   error

	holders map[string]map[locking.ID]bool
	queues  map[string]*queue
	below   map[model.RunID]map[model.NodeID][]locking.Waiter
}

// queue is as much of a lock's queue as has been read.
type queue struct {
	waiters []locking.Waiter
	// own has the waiters of the board's run until their place is reached.
	own   []locking.Waiter
	next  store.Query
	whole bool
}

func (l *Locks) board(ctx context.Context, own *locking.Demands) *board {
	return &board{
		locks: l, ctx: ctx, own: own,
		holders: map[string]map[locking.ID]bool{}, queues: map[string]*queue{},
		below: map[model.RunID]map[model.NodeID][]locking.Waiter{},
	}
}

func (b *board) note(err error) { b.err = cmp.Or(b.err, err) }

func (b *board) Holders(lock model.Claim) map[locking.ID]bool {
	if b.holders[lock.Name] == nil {
		holders, err := b.locks.Holders(b.ctx, lock)
		b.note(err)
		b.holders[lock.Name] = map[locking.ID]bool{}
		for _, id := range holders {
			b.holders[lock.Name][id] = true
		}
	}
	return b.holders[lock.Name]
}

func (b *board) Queue(lock string) iter.Seq[locking.Waiter] {
	if b.queues[lock] == nil {
		b.queues[lock] = &queue{own: slices.Collect(b.own.Queue(lock)), next: store.Query{Prefix: queuePrefix(lock), Limit: 2}}
	}
	q := b.queues[lock]
	return func(yield func(locking.Waiter) bool) {
		for i := 0; ; i++ {
			for i == len(q.waiters) && !q.whole {
				b.readOn(q)
			}
			if i == len(q.waiters) || !yield(q.waiters[i]) {
				return
			}
		}
	}
}

func (b *board) first(lock string) locking.ID {
	for w := range b.Queue(lock) {
		return w.ID()
	}
	return locking.ID{}
}

// readOn reads the next page of a queue. Pages start small, since mostly only the front matters.
func (b *board) readOn(q *queue) {
	const largestPage = 256
	rows, err := b.locks.queues.List(b.ctx, q.next)
	b.note(err)
	for _, row := range rows {
		q.next.After = row.Name
		if row.Value.Rank >= b.own.Rank {
			q.waiters, q.own = append(q.waiters, q.own...), nil
		}
		if row.Value.Run != b.own.Run && b.counts(row) {
			q.waiters = append(q.waiters, row.Value.all()...)
		}
	}
	q.whole, q.next.Limit = len(rows) < q.next.Limit, min(4*q.next.Limit, largestPage)
	if q.whole {
		q.waiters, q.own = append(q.waiters, q.own...), nil
	}
}

// counts reports whether a run's waiters are to be waited for. It removes those of a run that is closed.
func (b *board) counts(row record.Row[waiting]) bool {
	run := row.Value.Run
	alive, err := b.locks.alive(b.ctx, run)
	if alive || err != nil {
		b.note(err)
		return alive
	}
	open, err := b.locks.runs.IsOpen(b.ctx, run)
	if !open && err == nil {
		err = errors.Join(b.locks.nested.PurgeAll(b.ctx, nestedPrefix(run)), b.locks.queues.Delete(b.ctx, row.Name, row.Version))
	}
	if !errors.Is(err, store.ErrConflict) {
		b.note(err)
	}
	return false
}

func (b *board) Below(holder locking.ID) []locking.Waiter {
	if holder.Run == b.own.Run {
		return b.own.Below(holder)
	}
	if b.below[holder.Run] == nil {
		rows, err := b.locks.nested.List(b.ctx, store.Query{Prefix: nestedPrefix(holder.Run)})
		b.note(err)
		below := map[model.NodeID][]locking.Waiter{}
		for _, row := range rows {
			for _, w := range row.Value.all() {
				for _, node := range w.Under {
					below[node] = append(below[node], w)
				}
			}
		}
		b.below[holder.Run] = below
	}
	return b.below[holder.Run][holder.Node]
}

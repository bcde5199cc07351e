package locking

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// Demands is all that one run holds and awaits.
type Demands struct {
	Run model.RunID
	// Rank orders runs by priority, and then by age.
	Rank   string
	byLock map[string]model.Demand
	// below has, for each holder, the waiters under it by the lock that lists them.
	below map[model.NodeID]map[string][]Waiter
}

// NewDemands returns those of a run that has stated none yet.
func NewDemands(run *model.Submission) *Demands {
	lowness := math.MaxInt64 - uint64(run.Program.Priority)
	return &Demands{
		Run: run.ID, Rank: fmt.Sprintf("%016x.%012x.%s", lowness, run.CreatedAt, run.ID),
		byLock: map[string]model.Demand{}, below: map[model.NodeID]map[string][]Waiter{},
	}
}

// Set replaces the run's demand on a lock.
func (d *Demands) Set(demand model.Demand) {
	for _, w := range d.byLock[demand.Name].Waiters {
		for _, holder := range w.Under {
			delete(d.below[holder], demand.Name)
		}
	}
	d.byLock[demand.Name] = demand
	for w := range d.Queue(demand.Name) {
		for _, holder := range w.Under {
			if d.below[holder] == nil {
				d.below[holder] = map[string][]Waiter{}
			}
			d.below[holder][demand.Name] = append(d.below[holder][demand.Name], w)
		}
	}
}

// On returns the run's demand on a lock, if it has ever stated one.
func (d *Demands) On(lock string) (model.Demand, bool) {
	demand, stated := d.byLock[lock]
	return demand, stated
}

// Queue yields the run's waiters for a lock, in order.
func (d *Demands) Queue(lock string) iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		for _, w := range d.byLock[lock].Waiters {
			if !yield(Waiter{w, d.Run, d.Rank}) {
				return
			}
		}
	}
}

// Below returns the waiters under one of the run's holders.
func (d *Demands) Below(holder ID) (waiters []Waiter) {
	for _, some := range d.below[holder.Node] {
		waiters = append(waiters, some...)
	}
	return waiters
}

// Waiters returns those of some demands, in order and once each.
func (d *Demands) Waiters(demands []model.Demand) (waiters []Waiter) {
	for _, demand := range demands {
		waiters = slices.AppendSeq(waiters, d.Queue(demand.Name))
	}
	slices.SortFunc(waiters, compare)
	return slices.CompactFunc(waiters, func(a, b Waiter) bool { return a.Node == b.Node })
}

// Answer takes in the demands of a run that shares its locks with no other, and returns the events that answer them.
func (d *Demands) Answer(demands []model.Demand) []model.Event {
	for _, demand := range demands {
		d.Set(demand)
	}
	return Events(Decide(alone{d, map[string]map[ID]bool{}}, d.Waiters(demands)))
}

// Events tells a run of what Decide returned.
func Events(granted, deadlocked []Waiter) (events []model.Event) {
	for _, w := range granted {
		events = append(events, model.Event{Kind: model.EventGranted, Node: w.Node})
	}
	for _, w := range deadlocked {
		events = append(events, model.Event{Kind: model.EventDeadlocked, Node: w.Node})
	}
	return events
}

// alone is the board of a run that has every lock to itself.
type alone struct {
	*Demands
	holders map[string]map[ID]bool
}

func (a alone) Holders(lock model.Claim) map[ID]bool {
	if a.holders[lock.Name] == nil {
		a.holders[lock.Name] = map[ID]bool{}
		for _, node := range a.byLock[lock.Name].Holders {
			a.holders[lock.Name][ID{a.Run, node}] = true
		}
	}
	return a.holders[lock.Name]
}

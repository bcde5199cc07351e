package locking

import (
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// closesDeadlock reports whether a waiter is in a circle of nodes that each wait for a lock which is
// held above the next, and is the last in order of them. So exactly one of a circle gives up.
func closesDeadlock(b Board, w Waiter) bool {
	if len(w.Under) == 0 || w.Timed {
		return false
	}
	stuck := behindHolders(b, w, func(other Waiter) bool { return !other.Timed && compare(other, w) <= 0 })
	isStuck := func(other Waiter) bool {
		_, found := stuck[other.ID()]
		return found
	}
	for before := -1; isStuck(w) && len(stuck) != before; {
		before = len(stuck)
		for id, other := range stuck {
			if !slices.ContainsFunc(other.Locks, func(lock model.Claim) bool { return staysFull(b, other, lock, isStuck) }) {
				delete(stuck, id)
			}
		}
	}
	_, circles := behindHolders(b, w, isStuck)[w.ID()]
	return circles
}

// behindHolders returns the waiters below the holders that a waiter waits for, then theirs, and so on.
// It follows only those that count.
func behindHolders(b Board, w Waiter, counts func(Waiter) bool) map[ID]Waiter {
	found := map[ID]Waiter{}
	for next := []Waiter{w}; len(next) > 0; next = next[1:] {
		for _, lock := range next[0].Locks {
			if !isFull(b, next[0], lock) {
				continue
			}
			for holder := range b.Holders(lock) {
				for _, below := range b.Below(holder) {
					if _, known := found[below.ID()]; !known && counts(below) {
						found[below.ID()], next = below, append(next, below)
					}
				}
			}
		}
	}
	return found
}

// staysFull reports whether every place in a lock is held by a node that has a stuck waiter below it.
func staysFull(b Board, w Waiter, lock model.Claim, isStuck func(Waiter) bool) bool {
	if !isFull(b, w, lock) {
		return false
	}
	lost := 0
	for holder := range b.Holders(lock) {
		if slices.ContainsFunc(b.Below(holder), isStuck) {
			lost++
		}
	}
	return lost >= lock.Limit
}

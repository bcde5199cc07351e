package reconcile

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// dice is the source of a pass's randomness. A node that is being prepared draws
// from a seed of its own, so that a later try can draw the same.
type dice struct {
	pass rand.PCG
	// preparing is that node, if any, and own its source, once it has drawn.
	preparing *node
	own       *rand.PCG
}

// Uint64 implements rand.Source.
func (d *dice) Uint64() uint64 {
	n := d.preparing
	if n == nil {
		return d.pass.Uint64()
	}
	if d.own == nil {
		if n.Seed == 0 {
			n.Seed = d.pass.Uint64()
		}
		d.own = rand.NewPCG(n.Seed, 0)
	}
	return d.own.Uint64()
}

// prepare resolves a new node's inputs, items and locks. One that goes on from an earlier
// try sees the time, the randomness and the globals that it saw then, so that the steps
// which run again agree with the kept ones on a generated name or a date.
func (r *Run) prepare(n *node, resolve func(*node) error) error {
	n.Seen = r.globals.published
	p := r.history.pastOf(n)
	if p != nil && p.sameMoment {
		n.Seed, n.AsOf, n.Seen = p.Seed, cmp.Or(p.AsOf, p.CreatedAt), p.Seen
	}
	dice := &r.dice
	dice.preparing = n
	err := resolve(n)
	dice.preparing, dice.own = nil, nil
	if p != nil && n.Memo != nil && p.keepsWorkOfAnotherKey(n.Memo.Key) {
		n.Memo = nil
	}
	return err
}

// keepsWorkOfAnotherKey holds for a group whose outputs must not be memoized: other runs would take them for those of the new key.
func (p *past) keepsWorkOfAnotherKey(key string) bool {
	return (len(p.named) > 0 || p.resumed != nil) && (p.Memo == nil || p.Memo.Key != key)
}

// timeSeen is the time for expressions.
func (e *evaluator) timeSeen() time.Time {
	if n := e.dice.preparing; n != nil && n.AsOf != 0 {
		return n.AsOf.Time()
	}
	return e.now.Time()
}

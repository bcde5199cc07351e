package machine

import (
	"cmp"
	"context"
	"errors"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Completer is the part of a Client that ends parks.
type Completer interface {
	// Complete ends the park that a token stands for. One that has ended is no error.
	Complete(ctx context.Context, token string) error
}

// Parking lets the executions of runs wait at no cost, and loses no wake-up. It uses no blobs.
//
// Park writes the token and then reads the inbox. A sender writes to the inbox
// and then, in Wake, reads the token. Reads are consistent, so at least one of
// the two sees what the other wrote, and completes the token.
type Parking struct {
	Runs    *journal.Runs
	Machine Completer
}

// Ticket is one park. Its counters order it among those of its run.
type Ticket struct {
	Generation int    `cbor:"1,keyasint"`
	Turn       int    `cbor:"2,keyasint"`
	Try        int    `cbor:"3,keyasint"`
	Token      string `cbor:"4,keyasint"`
}

func (t Ticket) before(other Ticket) bool {
	return cmp.Or(cmp.Compare(t.Generation, other.Generation), cmp.Compare(t.Turn, other.Turn), cmp.Compare(t.Try, other.Try)) < 0
}

func ticketName(id model.RunID) string { return journal.NoteName(id, "ticket") }

// Park leaves a ticket for Wake to find, and redeems it at once if the inbox has anything.
func (p Parking) Park(ctx context.Context, id model.RunID, ticket Ticket) error {
	// A call that was held up must not replace the ticket of a later park.
	row, err := journal.Notes[Ticket](p.Runs).Update(ctx, ticketName(id), func(stored *Ticket, _ bool) (record.Action, error) {
		if ticket.before(*stored) {
			return record.Keep, nil
		}
		*stored = ticket
		return record.Write, nil
	})
	if err != nil {
		return err
	}
	if row.Value == ticket {
		if items, err := p.Runs.Store.Inbox(ctx, id); err != nil || len(items) == 0 {
			return err
		}
	}
	return p.Machine.Complete(ctx, ticket.Token)
}

// Wake ends the run's park, if it is parked. Call it after writing to the inbox.
// A used ticket stays, since trying it again costs less than removing it.
func (p Parking) Wake(ctx context.Context, id model.RunID) error {
	row, err := journal.Notes[Ticket](p.Runs).Get(ctx, ticketName(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return p.Machine.Complete(ctx, row.Value.Token)
}

// LastGeneration returns that of the run's latest park, or 0 if it has had none.
func (p Parking) LastGeneration(ctx context.Context, id model.RunID) (int, error) {
	row, err := journal.Notes[Ticket](p.Runs).Get(ctx, ticketName(id))
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return row.Value.Generation, err
}

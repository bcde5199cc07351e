package machine

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

type completed []string

func (c *completed) Complete(_ context.Context, token string) error {
	*c = append(*c, token)
	return nil
}

// interrupted calls before ahead of each operation that Park makes.
type interrupted struct {
	store.Store
	before func()
}

func (i interrupted) Get(ctx context.Context, key store.Key) (store.Record, error) {
	i.before()
	return i.Store.Get(ctx, key)
}

func (i interrupted) Put(ctx context.Context, r store.Record) (store.Version, error) {
	i.before()
	return i.Store.Put(ctx, r)
}

func (i interrupted) Inbox(ctx context.Context, run model.RunID) ([]store.Item, error) {
	i.before()
	return i.Store.Inbox(ctx, run)
}

func newParking(t *testing.T) (Parking, *completed) {
	tokens := &completed{}
	return Parking{Runs: journal.New(workflowtest.Storage(t)), Machine: tokens}, tokens
}

func TestNoOrderLosesAWakeUp(t *testing.T) {
	const operations = 3
	for post := range operations + 1 {
		for wake := post; wake <= operations; wake++ {
			sender, tokens := newParking(t)
			var step int
			var err error
			send := func() {
				if step == post {
					err = sender.Runs.Post(t.Context(), "run", model.Event{Kind: model.EventNudge})
				}
				if step == wake {
					err = errors.Join(err, sender.Wake(t.Context(), "run"))
				}
				step++
			}
			parker := Parking{Runs: journal.New(record.Storage{Store: interrupted{sender.Runs.Store, send}, Key: sender.Runs.Key}), Machine: tokens}
			parkErr := parker.Park(t.Context(), "run", Ticket{Generation: 1, Token: "token"})
			send()
			if parkErr != nil || err != nil || step != operations+1 || len(*tokens) == 0 {
				t.Errorf("a post before operation %d and a wake before %d, of %d: completed %q (%v, %v)", post, wake, step-1, *tokens, parkErr, err)
			}
		}
	}
}

func TestALateParkLeavesTheNewerTicket(t *testing.T) {
	current := Ticket{Generation: 2, Turn: 5, Try: 1, Token: "current"}
	for _, late := range []Ticket{{1, 9, 9, "late"}, {2, 4, 9, "late"}, {2, 5, 0, "late"}} {
		parking, tokens := newParking(t)
		err := errors.Join(parking.Park(t.Context(), "run", current), parking.Park(t.Context(), "run", late), parking.Wake(t.Context(), "run"))
		if err != nil || !slices.Equal(*tokens, []string{"late", "current"}) {
			t.Errorf("after %+v: completed %q (%v)", late, *tokens, err)
		}
	}
}

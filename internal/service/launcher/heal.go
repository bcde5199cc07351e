package launcher

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// visitsAtOnce bounds the requests to the store that Heal makes at once.
const visitsAtOnce = 16

// Heal visits each record of a table that leads to an owner's jobs, some at once. One that
// is damaged, or whose visit fails, is reported and holds up no other.
func Heal[T any](ctx context.Context, table record.Table[T], visit func(record.Row[T]) error) error {
	rows, err := table.Survey(ctx, store.Query{})
	faults := make([]error, len(rows))
	var visits errgroup.Group
	visits.SetLimit(visitsAtOnce)
	for i, row := range rows {
		if row.Damage != nil {
			faults[i] = row.Damage
			continue
		}
		visits.Go(func() error {
			faults[i] = visit(row)
			return nil
		})
	}
	return errors.Join(err, visits.Wait(), errors.Join(faults...))
}

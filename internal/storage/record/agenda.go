package record

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Agenda holds records that each fall due at a time. Their names start with it, so the due ones are listed first.
type Agenda[T any] struct {
	table Table[T]
}

// NewAgenda returns the agenda of a kind, which no other type may use.
func NewAgenda[T any](storage Storage, kind string) Agenda[T] {
	return Agenda[T]{NewTable[T](storage, kind)}
}

// Add has a record fall due at a time.
func (a Agenda[T]) Add(ctx context.Context, at model.Instant, name string, value T) error {
	_, err := a.table.Put(ctx, fmt.Sprintf("%016d/%s", at, name), store.Any, value)
	return err
}

// Settle calls do for each record that is due, and then removes it.
// A record for which that fails stays due, and holds up no other. One that is damaged is reported once, and removed.
func (a Agenda[T]) Settle(ctx context.Context, now model.Instant, do func(due model.Instant, name string, value T) error) error {
	var failure error
	for query := (store.Query{Limit: 50}); ; {
		rows, err := a.table.Survey(ctx, query)
		for _, row := range rows {
			query.After = row.Name
			if row.Damage != nil {
				failure = cmp.Or(failure, row.Damage, a.table.Purge(ctx, row.Name))
				continue
			}
			digits, name, _ := strings.Cut(row.Name, "/")
			due, _ := strconv.ParseInt(digits, 10, 64)
			if model.Instant(due) > now {
				return failure
			}
			err := do(model.Instant(due), name, row.Value)
			if err == nil {
				err = a.table.Delete(ctx, row.Name, store.Any)
			}
			failure = cmp.Or(failure, err)
		}
		if len(rows) < query.Limit {
			return cmp.Or(failure, err)
		}
	}
}

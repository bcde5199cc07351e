package journal

import (
	"context"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/record"
)

// Notes returns the small records that a home keeps about runs, and that are
// removed with them. Name each with NoteName, by which its type must be known.
func Notes[T any](r *Runs) record.Table[T] { return record.NewTable[T](r.Storage, "note") }

// NoteName names one of a run's notes.
func NoteName(id model.RunID, name string) string { return string(id) + "/" + name }

// PurgeNotes removes all of a run's notes.
func (r *Runs) PurgeNotes(ctx context.Context, id model.RunID) error {
	return Notes[struct{}](r).PurgeAll(ctx, NoteName(id, ""))
}

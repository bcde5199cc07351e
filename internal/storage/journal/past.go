package journal

import (
	"context"
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// Past reads again the changes of the entries after one, up to those that have
// been applied. It is for telling which nodes they touch: large values are left out.
func (j *Journal) Past(ctx context.Context, after uint64) ([]model.Changes, error) {
	stored, err := j.runs.Store.Entries(ctx, j.id, after+1)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", j.id, err)
	}
	if uint64(len(stored)) < j.seq-after {
		return nil, fmt.Errorf("run %s: %w", j.id, codec.Damaged("entries after %d are missing", after))
	}
	past := make([]model.Changes, j.seq-after)
	for i := range past {
		var e entry
		if _, err := codec.Decode(ctx, j.runs.entryPlace(j.id, after+1+uint64(i)), stored[i].Data, &e); err != nil {
			return nil, fmt.Errorf("run %s: entry %d: %w", j.id, stored[i].Seq, err)
		}
		past[i] = e.Changes
	}
	return past, nil
}

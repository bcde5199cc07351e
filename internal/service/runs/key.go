package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// keyedRun is the run that an idempotency key stands for.
type keyedRun struct {
	ID        model.RunID   `json:"id"`
	CreatedAt model.Instant `json:"createdAt"`
	Digest    string        `json:"digest"`
}

// keyName is the name of a key's record. It is a hash, since a key may be of any length.
func keyName(key string) string {
	if key == "" {
		return ""
	}
	return codec.Hash([]byte(key))
}

// digest tells the repeat of a request from another request.
func digest[T any](request T) (string, error) {
	text, err := json.Marshal(request)
	return codec.Hash(text), err
}

// identify gives a launch its run's id: a new one, unless its key has one.
func (s *Service) identify(ctx context.Context, launch Launch) (run keyedRun, repeated bool, err error) {
	run = keyedRun{ID: model.RunID(uuid.Must(uuid.NewV7()).String()), CreatedAt: model.At(time.Now()), Digest: launch.Digest}
	if launch.Key == "" {
		return run, false, nil
	}
	run.ID = cmp.Or(launch.ID, run.ID)
	if run.Digest == "" {
		if run.Digest, err = digest(launch); err != nil {
			return run, false, err
		}
	}
	row, created, err := s.keys.Claim(ctx, keyName(launch.Key), run)
	if err == nil && row.Value.Digest != run.Digest {
		err = Errorf(ErrConflict, "the idempotency key was used for a different submission")
	}
	return row.Value, !created, err
}

// Keyed returns the run that a launch with this key has stored, if there is one.
// Of a launch that has only claimed the key, it returns just the ID.
func (s *Service) Keyed(ctx context.Context, key string) (run journal.Summary, found bool, err error) {
	run, _, found, err = s.keyed(ctx, key)
	return run, found, err
}

func (s *Service) keyed(ctx context.Context, key string) (run journal.Summary, digest string, found bool, err error) {
	var summary record.Row[journal.Summary]
	holder, err := s.keys.Get(ctx, keyName(key))
	if err == nil {
		summary, err = s.runs.Summaries.Get(ctx, string(holder.Value.ID))
	}
	if errors.Is(err, store.ErrNotFound) {
		return journal.Summary{ID: holder.Value.ID}, "", false, nil
	}
	return summary.Value, holder.Value.Digest, err == nil, err
}

// repeatOr answers a request that was refused with the run that it started
// earlier, if it did: what it names may have been changed or deleted since.
func (s *Service) repeatOr(ctx context.Context, refusal error, key, digest string) (view.Receipt, error) {
	if key == "" || !CallersFault(refusal) {
		return view.Receipt{}, refusal
	}
	run, earlier, found, err := s.keyed(ctx, key)
	if !found || earlier != digest {
		return view.Receipt{}, cmp.Or(err, refusal)
	}
	return view.Receipt{Run: view.OfSummary(&run)}, s.TakeUp(ctx, run.ID)
}

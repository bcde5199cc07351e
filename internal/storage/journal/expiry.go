package journal

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// ExpireAt has a run listed by Expired from that time on.
func (r *Runs) ExpireAt(ctx context.Context, id model.RunID, at model.Instant) error {
	return r.expiries.Add(ctx, at, string(id), struct{}{})
}

// ExpireTryAt is ExpireAt for only the try that has just ended, since a later one has its own time to live.
func (r *Runs) ExpireTryAt(ctx context.Context, state *model.State, at model.Instant) error {
	return r.ExpireEndedAt(ctx, state.Submission.ID, state.Status().FinishedAt, at)
}

// ExpireEndedAt is ExpireAt, but spares the run if a retry of it ends after endedBy.
func (r *Runs) ExpireEndedAt(ctx context.Context, id model.RunID, endedBy, at model.Instant) error {
	return r.expiries.Add(ctx, at, fmt.Sprintf("%s/%d", id, endedBy), struct{}{})
}

// Expired calls expire for each run that is due, and then forgets that it was. expire is to spare
// a run that ended after endedBy. A run for which it fails stays due, and holds up no other.
func (r *Runs) Expired(ctx context.Context, now model.Instant, expire func(id model.RunID, endedBy model.Instant) error) error {
	return r.expiries.Settle(ctx, now, func(due model.Instant, name string, _ struct{}) error {
		id, digits, _ := strings.Cut(name, "/")
		endedAt, _ := strconv.ParseInt(digits, 10, 64) // It is 0 after ExpireAt.
		return expire(model.RunID(id), cmp.Or(model.Instant(endedAt), due))
	})
}

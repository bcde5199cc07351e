package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// endDamaged closes a run whose journal cannot be read, if that was asked for or it had ended already.
// Otherwise it only reports the damage: what is missing may yet be put back from a backup.
func (d *Driver) endDamaged(ctx context.Context, id model.RunID, workers Workers, damage error) (Outcome, error) {
	summary, err := d.Runs.Summary(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	events, _, err := d.Runs.Inbox(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	terminated := slices.ContainsFunc(events, func(e model.Event) bool { return e.Kind == model.EventTerminate })
	if !terminated && !summary.Verdict.Phase.Terminal() {
		return Outcome{}, journal.Unreadable(summary.Name, damage)
	}
	if workers != nil {
		d.revokeAll(ctx, id, workers)
	}
	verdict := model.Verdict{
		Phase: model.Error, Reason: model.ReasonTerminated, Message: fmt.Sprintf("terminated; %.280s", damage),
	}
	state, err := d.Runs.EndUnread(ctx, id, verdict, model.At(time.Now()))
	if err == nil {
		err = d.Home.Ended(ctx, state)
	}
	if at := Expiry(state, d.Retention); err == nil && at != 0 {
		err = d.Runs.ExpireTryAt(ctx, state, at)
	}
	if err == nil {
		err = d.Runs.Open.Delete(ctx, string(id), store.Any)
	}
	return Outcome{Ending: Done, State: state}, err
}

// revokeAll stops the attempts that the readable entries know of. Any other runs until its timeout.
func (d *Driver) revokeAll(ctx context.Context, id model.RunID, workers Workers) {
	remains, err := d.Runs.Salvage(ctx, id)
	for _, leaf := range remains.InFlight {
		attempt := model.Attempt{Node: leaf.ID, Number: leaf.Status.Attempt}
		err = errors.Join(err, workers.Revoke(ctx, id, attempt, leaf.Status.Owner))
	}
	if err != nil && d.Log != nil {
		d.Log.WarnContext(ctx, "steps of a damaged run may still be running", "run", id, "error", err)
	}
}

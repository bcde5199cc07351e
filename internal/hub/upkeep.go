package hub

import (
	"context"
	"log/slog"
	"time"

	"github.com/stile-workflows/stile/internal/schedule"
)

// ExpireBatches removes the batches whose time is up, and starts nothing. HealTriggers does that too.
func (h *Hub) ExpireBatches(ctx context.Context) error { return h.batches.Expire(ctx) }

// Fire acts on one of a schedule's times, which an alarm has delivered.
func (h *Hub) Fire(ctx context.Context, name string, at time.Time) (schedule.Outcome, error) {
	return h.schedules.Fire(ctx, name, at)
}

// FireSchedules acts on their times until the context ends, for a home that has no alarm.
func (h *Hub) FireSchedules(ctx context.Context, log *slog.Logger) { h.schedules.Serve(ctx, log) }

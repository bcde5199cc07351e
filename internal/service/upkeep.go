package service

import (
	"context"
	"log/slog"
	"time"

	"github.com/stile-workflows/stile/internal/service/schedule"
)

// ExpireBatches removes the batches whose time is up, and starts nothing. HealTriggers does that too.
func (s *Service) ExpireBatches(ctx context.Context) error { return s.batches.Expire(ctx) }

// Fire acts on one of a schedule's times, which an alarm has delivered.
func (s *Service) Fire(ctx context.Context, name string, at time.Time) (schedule.Outcome, error) {
	return s.schedules.Fire(ctx, name, at)
}

// FireSchedules acts on their times until the context ends, for a home that has no alarm.
func (s *Service) FireSchedules(ctx context.Context, log *slog.Logger) { s.schedules.Serve(ctx, log) }

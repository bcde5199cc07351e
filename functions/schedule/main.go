// The schedule function acts on the times that EventBridge Scheduler delivers.
// After an error Lambda calls it twice more, and then keeps the event in a dead-letter queue.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/stile-workflows/stile/internal/home/aws/function"
	"github.com/stile-workflows/stile/internal/home/aws/hosted"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/schedule"
	"github.com/stile-workflows/stile/internal/service/trigger"
)

func main() {
	service, _ := hosted.New(function.Settings(), function.AWS(), nil)
	function.Serve(function.InTime(func(ctx context.Context, payload json.RawMessage) (schedule.Outcome, error) {
		name, outcome, err := trigger.Fire(ctx, service, payload)
		switch {
		case errors.Is(err, runs.ErrNotFound):
			slog.WarnContext(ctx, "a time came for a schedule that is gone", "schedule", name)
			return outcome, nil
		case err != nil:
			slog.ErrorContext(ctx, "cannot act on a scheduled time", "schedule", name, "error", err)
		default:
			outcome.Log(ctx, slog.Default(), name)
		}
		return outcome, err
	}))
}

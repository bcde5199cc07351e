package sweep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
)

// Chore is something to do on every sweep. It must be safe to cut short.
type Chore func(context.Context) error

// Do does chores, by name, side by side, so that one that fails or takes all the time holds up no other.
func Do(ctx context.Context, chores map[string]Chore) error {
	var all sync.WaitGroup
	var mu sync.Mutex
	var faults []error
	for name, chore := range chores {
		all.Go(func() {
			switch err := safely(ctx, chore); {
			case err != nil && ctx.Err() != nil:
				slog.WarnContext(ctx, "out of time; the next sweep goes on", "chore", name, "error", fmt.Sprintf("%.4000s", err))
			case err != nil:
				slog.ErrorContext(ctx, "a chore failed", "chore", name, "error", fmt.Sprintf("%.4000s", err))
				mu.Lock()
				defer mu.Unlock()
				faults = append(faults, fmt.Errorf("%s: %w", name, err))
			}
		})
	}
	all.Wait()
	return errors.Join(faults...)
}

func safely(ctx context.Context, chore Chore) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v", fault)
		}
	}()
	return chore(ctx)
}

package call

import (
	"context"
	"errors"
	"os"
	"time"
)

const (
	// nap is how long a timeout sleeps at once, and so the most of a pause that it counts.
	nap = 250 * time.Millisecond
	// oversleep is how late it must wake to take that for a pause.
	oversleep = 150 * time.Millisecond
)

// WithTimeout is context.WithTimeoutCause, for time in which this process runs. While stile is paused,
// as by Ctrl-Z, a step may have ended, or have been waiting for stile to read its output.
func WithTimeout(ctx context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if runsOut(timeout, func(d time.Duration) bool { return sleep(ctx, d) }) {
			cancel(cause)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// runsOut sleeps until a timeout has passed. It reports false if a sleep was cut short.
func runsOut(timeout time.Duration, sleep func(time.Duration) bool) bool {
	for last := time.Now(); timeout > 0; {
		asked := min(timeout, nap)
		if !sleep(asked) {
			return false
		}
		now := time.Now()
		if slept := now.Sub(last); slept < asked+oversleep {
			timeout -= slept
		} else { // What happened in the pause needs a moment to be noticed.
			timeout = max(timeout-asked, nap)
		}
		last = now
	}
	return true
}

// SleptThrough reports whether a connection's deadline passed while this process was paused. Its peer may then be well.
func SleptThrough(deadline time.Time, err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && time.Since(deadline) > oversleep
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

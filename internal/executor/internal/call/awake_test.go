package call

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestATimeoutEndsOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause, start := errors.New("late"), time.Now()
		ctx, cancel := WithTimeout(t.Context(), 1100*time.Millisecond, cause)
		defer cancel()
		<-ctx.Done()
		if took := time.Since(start); took != 1100*time.Millisecond || !errors.Is(context.Cause(ctx), cause) {
			t.Errorf("it ended after %s, with %v", took, context.Cause(ctx))
		}
	})
}

func TestAPauseDoesNotCount(t *testing.T) {
	for pausedNap, want := range map[int]time.Duration{1: time.Second, 4: time.Second + nap} {
		synctest.Test(t, func(t *testing.T) {
			naps, start := 0, time.Now()
			runsOut(time.Second, func(d time.Duration) bool {
				naps++
				if naps == pausedNap {
					d += time.Hour
				}
				time.Sleep(d)
				return true
			})
			if got := time.Since(start) - time.Hour; got != want {
				t.Errorf("paused in nap %d, it ran for %s, not %s", pausedNap, got, want)
			}
		})
	}
}

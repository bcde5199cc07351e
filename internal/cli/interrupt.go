package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// catchInterrupts returns a channel that the first signal to stop closes. A second
// Ctrl-C ends the process at once; the steps do not outlive it even then.
func catchInterrupts() (interrupt <-chan struct{}, release func()) {
	signals, first := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that goes away, such as head, is no reason to abandon a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		if _, ok := <-signals; ok {
			close(first)
		}
		for second := range signals {
			if second == os.Interrupt { // the others often come twice: to the process, and to its group
				os.Exit(int(errInterrupted))
			}
		}
	}()
	return first, func() {
		signal.Stop(signals)
		close(signals)
	}
}

// untilInterrupted is catchInterrupts as a context.
func untilInterrupted(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	interrupt, stopCatching := catchInterrupts()
	go func() {
		select {
		case <-interrupt:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		stopCatching()
	}
}

// interruptibly does something until it is interrupted, and then returns errInterrupted.
func interruptibly(ctx context.Context, do func(context.Context) error) error {
	ctx, release := untilInterrupted(ctx)
	defer release()
	err := do(ctx)
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

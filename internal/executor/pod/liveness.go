package pod

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
)

const defaultProbeFailures = 3

// runWatched runs a container's command, and stops it if its startup or liveness probe fails.
// As in Kubernetes, the exit code that it then gives decides.
func (a *attempt) runWatched(ctx context.Context, c *container, to streams) (exitCode int, err error) {
	if c.Startup == nil && c.Liveness == nil {
		return c.box.run(ctx, to)
	}
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	var fault error
	watcher.Go(func() {
		fault = a.watch(ctx, c)
		if fault != nil {
			stop()
		}
	})
	exitCode, err = c.box.run(ctx, to)
	stop()
	watcher.Wait()
	if fault != nil {
		fmt.Fprintln(to.stderr, "stile: stopped, since "+fault.Error())
	}
	return exitCode, err
}

// watch returns why a container is to be stopped, or nil if it will not be.
func (a *attempt) watch(ctx context.Context, c *container) error {
	select {
	case <-c.started:
	case <-ctx.Done():
		return nil
	}
	if c.Startup != nil {
		if err := a.keepProbing(ctx, c, c.Startup); err != nil {
			return fmt.Errorf("its startupProbe failed: %w", err)
		}
	}
	if c.Liveness != nil {
		if err := a.keepProbing(ctx, c, c.Liveness); err != nil {
			return fmt.Errorf("its livenessProbe failed: %w", err)
		}
	}
	return nil
}

// keepProbing returns the last of too many failures in a row. A startup probe has to pass only once.
func (a *attempt) keepProbing(ctx context.Context, c *container, p *model.Probe) error {
	period, failures := seconds(cmp.Or(p.PeriodSeconds, defaultProbePeriodSeconds)), 0
	// The kubelet's first probe comes at some time in the first period, and never at the instant of the start.
	for pause := cmp.Or(seconds(p.DelaySeconds), period); sleep(ctx, pause); pause = period {
		switch err := a.probeOnce(ctx, c, p); {
		case ctx.Err() != nil, err == nil && p == c.Startup:
			return nil
		case err == nil:
			failures = 0
		case failures+1 >= cmp.Or(p.Failures, defaultProbeFailures):
			return err
		default:
			failures++
		}
	}
	return nil
}

package pod

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// run runs the init containers in order, and then the members, with the sidecars beside them.
func (a *attempt) run(ctx context.Context, ready func(ip string)) outcome {
	retry, err := setRetryOf(a.pod)
	if err == nil {
		err = cmp.Or(a.checkOrder(), a.checkArch())
	}
	if err != nil {
		return outcomeOf(err)
	}
	for _, c := range a.init {
		if o := a.runOnce(ctx, c); !o.succeeded() {
			return a.naming(c.Name, o)
		}
	}

	var helpers, members sync.WaitGroup
	helping, dismiss := context.WithCancel(ctx)
	for _, c := range a.sidecars {
		helpers.Go(func() { c.end(a.runOnce(helping, c)) })
	}
	if a.pod.Daemon {
		a.executor.countDaemons(a.task.Run, 1)
		defer a.executor.countDaemons(a.task.Run, -1)
		helpers.Go(func() { a.announce(helping, ready) })
	}
	for _, c := range a.sidecars {
		select {
		case <-c.started:
		case <-c.ended:
		}
	}
	for _, c := range a.members[1:] {
		members.Go(func() { c.end(a.runMember(ctx, c, retry)) })
	}
	a.members[0].end(a.runMember(ctx, a.members[0], retry))
	members.Wait()
	dismiss()
	helpers.Wait()
	return a.judge()
}

func (c *container) end(o outcome) {
	c.outcome = o
	close(c.ended)
}

func (a *attempt) runMember(ctx context.Context, c *container, retry setRetry) outcome {
	for _, name := range c.After {
		earlier := a.member(name)
		<-earlier.ended
		if ctx.Err() != nil {
			return a.interruption(ctx)
		}
		if !earlier.outcome.succeeded() {
			return verdict(model.Error, model.ReasonDependsUnmet, "not run, since %s did not succeed", name).withCode(codeCannotRun)
		}
	}
	for retries := 0; ; retries++ {
		o := a.runOnce(ctx, c)
		if o.Reason != model.ReasonExitCode || retries == retry.limit {
			return o
		}
		if !sleep(ctx, retry.delay) {
			return a.interruption(ctx)
		}
	}
}

// judge derives the pod's outcome from its containers'.
func (a *attempt) judge() outcome {
	for _, c := range a.members {
		if reason := c.outcome.Reason; reason == model.ReasonStopped || reason == model.ReasonTimedOut {
			return c.outcome
		}
	}
	for _, c := range a.members {
		if !c.outcome.succeeded() && c.outcome.Reason != model.ReasonDependsUnmet {
			return a.naming(c.Name, c.outcome)
		}
	}
	// As in Argo, a sidecar that fails by itself fails the pod, unless by SIGKILL or SIGTERM.
	for _, c := range a.sidecars {
		o := c.outcome
		killed := o.Reason == model.ReasonStopped || o.Reason == model.ReasonTimedOut ||
			o.Reason == model.ReasonExitCode && (*o.exitCode == 137 || *o.exitCode == 143)
		if !o.succeeded() && !killed {
			return a.naming(c.Name, o)
		}
	}
	return completed
}

func (a *attempt) member(name string) *container {
	if i := slices.IndexFunc(a.members, func(c *container) bool { return c.Name == name }); i >= 0 {
		return a.members[i]
	}
	return nil
}

// checkOrder refuses dependencies that would leave a member waiting for ever.
func (a *attempt) checkOrder() error {
	for waiting := slices.Clone(a.members); len(waiting) > 0; {
		free := slices.IndexFunc(waiting, func(c *container) bool {
			return !slices.ContainsFunc(c.After, func(name string) bool {
				earlier := a.member(name)
				return earlier == nil || slices.Contains(waiting, earlier)
			})
		})
		if free < 0 {
			return fmt.Errorf("container %s can never start: its dependencies form a cycle, or name no member of the set", waiting[0].Name)
		}
		waiting = slices.Delete(waiting, free, free+1)
	}
	return nil
}

// setRetry is how a failed member of a set is run again.
type setRetry struct {
	limit int
	delay time.Duration
}

func setRetryOf(pod *model.Pod) (setRetry, error) {
	limit, err := strconv.Atoi(cmp.Or(pod.SetRetries, "0"))
	if err != nil || limit < 0 {
		return setRetry{}, fmt.Errorf("the container set's retries is %q; give a whole number, such as 3", pod.SetRetries)
	}
	text := cmp.Or(pod.SetRetryDelay, "0")
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	delay, err := time.ParseDuration(text)
	if err != nil || delay < 0 {
		return setRetry{}, fmt.Errorf("the container set's retry duration is %q; give one such as 30s", pod.SetRetryDelay)
	}
	return setRetry{limit: limit, delay: delay}, nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

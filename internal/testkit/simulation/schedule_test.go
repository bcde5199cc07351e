package simulation

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/schedule"
)

const cronWorkflow = `
kind: CronWorkflow
metadata: {name: c}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: %s
  successfulJobsHistoryLimit: 1
  workflowSpec:
    %s
    entrypoint: main
    templates: [{name: main, container: {command: [do], args: [sleep %ds, exit %d]}}]
`

const firings = 5

// scheduleUser has a schedule fired, late and more than once, and may suspend or delete it meanwhile.
type scheduleUser struct {
	*user
	policy string
	// answers has, for each time, the Reason of an acknowledged delivery: Started, if any had that.
	answers sync.Map
	// suspendedAt and deletedAt are when those were acknowledged.
	suspendedAt, deletedAt atomic.Int64
}

func scheduleStory(u *user) {
	s := &scheduleUser{user: u, policy: []string{"Allow", "Forbid", "Replace"}[u.pick(3)]}
	u.ledger.admit = s.admit
	definition := schedule.Definition{File: file(fmt.Sprintf(cronWorkflow, s.policy, u.ttl(), []int{1, 50}[u.pick(2)], u.pick(2)))}
	u.must("create", func(ctx context.Context, h *service.Service) error {
		_, err := h.Schedules().Create(ctx, definition)
		return err
	})
	var deliveries sync.WaitGroup
	for i := range firings {
		at := time.Now().Truncate(time.Minute).Add(time.Duration(i+1) * time.Minute)
		for range 1 + u.pick(2) {
			deliveries.Go(func() { s.deliver(at) })
		}
	}
	interfere := []func(){s.suspend, s.delete, nil, nil, nil}[u.pick(5)]
	if interfere != nil {
		u.awaitBadMoment(firings * time.Minute)
		interfere()
	}
	deliveries.Wait()
	if s.deletedAt.Load() == 0 {
		s.judge(interfere == nil)
		s.delete()
	}
	u.await("the end of the runs", func() bool { return true })
}

// deliver may give up after an error, and leave the rest to Heal.
func (s *scheduleUser) deliver(at time.Time) {
	time.Sleep(time.Until(at) + s.upTo([]time.Duration{time.Second, 90 * time.Second}[s.pick(2)]))
	send := s.insist
	if s.chance(0.3) {
		send = s.once
	}
	_ = send(func(ctx context.Context, h *service.Service) error {
		outcome, err := h.Fire(ctx, "c", at)
		switch {
		case err != nil:
		case outcome.Reason == schedule.Started:
			s.answers.Store(model.At(at), outcome.Reason)
		default:
			s.answers.LoadOrStore(model.At(at), outcome.Reason)
		}
		return err
	})
}

func (s *scheduleUser) suspend() {
	s.must("suspend", func(ctx context.Context, h *service.Service) error {
		_, err := h.Schedules().Suspend(ctx, "c")
		return err
	})
	s.suspendedAt.Store(int64(model.At(time.Now())))
}

func (s *scheduleUser) delete() {
	s.must("delete", func(ctx context.Context, h *service.Service) error { return h.Schedules().Delete(ctx, "c") }, runs.ErrNotFound)
	s.deletedAt.Store(int64(model.At(time.Now())))
}

func (s *scheduleUser) admit(run storedRun, before []storedRun) {
	name, suspendedAt, deletedAt := run.Submission.Name, model.Instant(s.suspendedAt.Load()), model.Instant(s.deletedAt.Load())
	switch {
	case suspendedAt != 0 && run.Submission.ScheduledAt > suspendedAt:
		s.violate("%s starts after the schedule was suspended", name)
	case deletedAt != 0 && run.Submission.CreatedAt > deletedAt:
		s.violate("%s starts after the schedule was deleted", name)
	case s.policy == "Forbid" && count(before, storedRun.ended) < len(before):
		s.violate("%s starts beside another, though that is forbidden", name)
	case s.policy == "Replace" && count(before, storedRun.going) > 0:
		s.violate("%s starts beside one that it should replace", name)
	}
}

// judge waits until nothing is active, and holds what the schedule says against its runs.
func (s *scheduleUser) judge(undisturbed bool) {
	var got schedule.Schedule
	s.must("heal", func(ctx context.Context, h *service.Service) error { return h.HealTriggers(ctx) })
	if !s.await("the end of the schedule's runs", func() bool {
		got, _ = s.sees.Schedules().Get(s.over, "c")
		return len(got.Active) == 0
	}) {
		return
	}
	runs := s.ledger.all()
	if succeeded := count(runs, storedRun.succeeded); got.Succeeded != succeeded || got.Failed != len(runs)-succeeded {
		s.violate("%d of %d runs succeeded, but the schedule counts %d and %d", succeeded, len(runs), got.Succeeded, got.Failed)
	}
	for at, reason := range s.answers.Range {
		owed := reason == schedule.Started || s.policy == "Allow" && undisturbed
		if owed && count(runs, func(r storedRun) bool { return r.Submission.ScheduledAt == at }) == 0 {
			s.violate("the time %v was answered with %s, and has no run", at, reason)
		}
	}
}

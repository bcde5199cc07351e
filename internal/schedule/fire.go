package schedule

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/plain"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/service"
)

// Label has, on each of a schedule's runs, the schedule's name.
const Label = "workflows.argoproj.io/cron-workflow"

// linger is how long a run outlives its place in the history. Its key goes with
// it, and must last until every delivery that saw it unstarted has tried to start it.
const linger = time.Minute

// maxMessageBytes bounds what is kept of a refusal.
const maxMessageBytes = 1000

// Fire acts on a scheduled time: it starts a run, or says why not. However often
// and however concurrently it is called, there is at most one run for that time.
// An error is a passing fault; call it again, or Heal will finish what it began.
func (s *Schedules) Fire(ctx context.Context, name string, scheduledTime time.Time) (Outcome, error) {
	if !canName(name) {
		return Outcome{}, noSuchSchedule(name)
	}
	var outcome Outcome
	row, err := s.states.Update(ctx, name, func(stored *state, _ bool) (record.Action, error) {
		byHand, err := s.goingByHand(ctx, stored)
		if err != nil {
			return record.Keep, err
		}
		var changed bool
		outcome, changed = stored.deliver(model.At(scheduledTime.Truncate(time.Minute)), s.now(), len(byHand) > 0)
		return writeIf(changed), nil
	})
	if err != nil {
		return Outcome{}, err
	}
	launches, err := s.launchAll(ctx, &row.Value)
	for _, launch := range launches {
		if launch.ScheduledTime.Equal(outcome.ScheduledTime) {
			outcome = launch
		}
	}
	return outcome, err
}

func writeIf(changed bool) record.Action {
	if changed {
		return record.Write
	}
	return record.Keep
}

// launchAll starts the runs that were decided on, and are not known to have started.
func (s *Schedules) launchAll(ctx context.Context, stored *state) (outcomes []Outcome, err error) {
	for i, f := range stored.Active {
		if f.Run != "" {
			continue
		}
		outcome := Outcome{ScheduledTime: f.At.Time(), Reason: Started}
		var closed bool
		if outcome.Run, closed, err = s.ensureRun(ctx, stored, i); service.CallersFault(err) {
			outcome.Reason, outcome.Message = refused, plain.Clip(err.Error(), maxMessageBytes)
		} else if err != nil {
			return outcomes, err
		}
		stored.Active[i].Run, outcomes = outcome.Run, append(outcomes, outcome)
		if _, err := s.states.Update(ctx, stored.Cron.Name, func(fresh *state, _ bool) (record.Action, error) {
			return writeIf(fresh.launched(outcome, closed)), nil
		}); err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

// jobOf names a scheduled time.
func jobOf(at model.Instant) string { return strconv.FormatInt(at.Time().Unix(), 10) }

// keyOf is the idempotency key of a scheduled time's run. No header can hold it.
func keyOf(name string, at model.Instant) string { return "\x00schedule/" + name + "/" + jobOf(at) }

// ensureRun starts the run of Active[i], unless an earlier try did, and returns its name. That
// try may have been made by a schedule of this name that was deleted, and the run be long closed.
func (s *Schedules) ensureRun(ctx context.Context, stored *state, i int) (name string, closed bool, err error) {
	run, found, err := s.runs.Keyed(ctx, keyOf(stored.Cron.Name, stored.Active[i].At))
	if err != nil {
		return "", false, err
	}
	if !found {
		name, err = s.launch(ctx, stored, i)
		return name, false, err
	}
	open, err := s.runs.Journals().IsOpen(ctx, run.ID)
	if open {
		err = s.runs.TakeUp(ctx, run.ID)
	}
	return run.Name, !open, err
}

func (s *Schedules) launch(ctx context.Context, stored *state, i int) (string, error) {
	name, at := stored.Cron.Name, stored.Active[i].At
	submission := stored.Definition.submission()
	submission.Name, submission.Labels = name+"-"+jobOf(at), map[string]string{Label: name}
	launch, _, err := s.runs.Compile(ctx, submission)
	if err == nil {
		_, err = s.runs.Vet(ctx, &launch)
	}
	if err != nil {
		return "", err
	}
	if stored.Cron.Policy == "Replace" {
		if err := s.replace(ctx, stored, i, submission.Name); err != nil {
			return "", err
		}
	}
	launch.Program.Annotations = maps.Collect(maps.All(launch.Program.Annotations))
	launch.Program.Annotations["workflows.argoproj.io/scheduled-time"] = at.Time().Format(time.RFC3339)
	// The digest is fixed, since the definition may change between two tries.
	launch.Key, launch.Digest, launch.ScheduledAt = keyOf(name, at), kind, at
	launch.Owner = model.Owner{Kind: kind, Name: name, Job: jobOf(at)}
	run, err := s.runs.Launch(ctx, launch)
	return run.Name, err
}

// replace terminates the runs before that of Active[i].
func (s *Schedules) replace(ctx context.Context, stored *state, i int, successor string) error {
	earlier, err := s.goingByHand(ctx, stored)
	if err != nil {
		return err
	}
	for _, f := range stored.Active[:i] {
		earlier = append(earlier, f.Run)
	}
	for _, name := range earlier {
		// A run that has ended meanwhile needs no stopping.
		if err := s.runs.Terminate(ctx, name, service.Request{Message: "replaced by " + successor}); err != nil && !service.CallersFault(err) {
			return err
		}
	}
	return nil
}

// Ended implements service.Owner. It counts a run once, by its last try, and lets those beyond the history limits expire.
func (s *Schedules) Ended(ctx context.Context, run *model.State) error {
	_, err := s.states.Update(ctx, run.Submission.Owner.Name, func(stored *state, _ bool) (record.Action, error) {
		if !stored.release(run) {
			return record.Keep, nil
		}
		var err error
		for _, id := range stored.ended(run.Submission.ID, run.Status().Phase == model.Succeeded, s.now()) {
			err = errors.Join(err, s.runs.Journals().ExpireAt(ctx, id, model.At(s.now().Add(linger))))
		}
		return record.Write, err
	})
	return err
}

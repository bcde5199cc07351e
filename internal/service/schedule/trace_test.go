package schedule

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
)

// parameterized fails unless its code is 0. Its arguments are shared through an alias and a merge key.
func parameterized(settings string, parameters ...model.Parameter) Definition {
	return Definition{Parameters: parameters, File: triggertest.File(`
kind: CronWorkflow
metadata: {name: c}
spec:
  ` + hourly + `
  ` + settings + `
  workflowSpec:
    <<:
      entrypoint: main
      arguments: &defaults
        parameters: [{name: target, value: production}, {name: code, value: "1"}] # a comment
    templates:
    - name: main
      inputs: *defaults
      container: {command: [do], args: ["print {{inputs.parameters.target}}", "exit {{inputs.parameters.code}}"]}
`)}
}

// retriedRig has a schedule whose first run failed, and is being retried so as to succeed.
func retriedRig(t *testing.T, policy string) (r *rig, run string) {
	r = newRig(t, "")
	triggertest.Must(r.s.Create(t.Context(), parameterized("concurrencyPolicy: "+policy)))(t)
	r.fire(hour(0), Started)
	r.DriveAll()
	run = r.Names()[0]
	triggertest.Must(r.Retry(t.Context(), run, runs.RetryRequest{RetryOptions: model.RetryOptions{Parameters: []model.Parameter{{Name: "code", Value: "0"}}}}))(t)
	return r, run
}

func TestARetriedRunForbidsTheNextAndCountsByItsLastTry(t *testing.T) {
	r, run := retriedRig(t, "Forbid")
	r.fire(hour(1), "Forbidden")
	if got := r.get().Active; !slices.Equal(got, []string{run}) {
		t.Errorf("active are %q", got)
	}
	r.DriveAll()
	if got := r.get(); got.Succeeded != 1 || got.Failed != 0 || len(got.Active) > 0 {
		t.Errorf("got %+v", got)
	}
	r.fire(hour(2), Started)
}

func TestARunThatLeftTheHistoryIsKeptIfItsRetryComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		r.s.now = time.Now
		triggertest.Must(r.s.Create(t.Context(), parameterized("failedJobsHistoryLimit: 0")))(t)
		r.fire(hour(0), Started)
		r.DriveAll()
		names := r.Names()
		time.Sleep(linger / 2)
		triggertest.Must(r.Retry(t.Context(), names[0], runs.RetryRequest{RetryOptions: model.RetryOptions{Parameters: []model.Parameter{{Name: "code", Value: "0"}}}}))(t)
		r.DriveAll()
		time.Sleep(linger)
		if err := r.Expire(t.Context()); err != nil || !slices.Equal(r.Names(), names) {
			t.Errorf("kept %q, %v", r.Names(), err)
		}
	})
}

func TestARetriedRunIsReplaced(t *testing.T) {
	r, run := retriedRig(t, "Replace")
	r.fire(hour(1), Started)
	r.DriveAll()
	if got := triggertest.Must(r.Load(t.Context(), run))(t).State.Status(); got.Reason != model.ReasonTerminated {
		t.Errorf("it ended as %+v", got.Verdict)
	}
}

func TestARetryThatNeverBeganForbidsNothing(t *testing.T) {
	r := newRig(t, hourly+", concurrencyPolicy: Forbid")
	r.fire(hour(0), Started)
	r.DriveAll()
	if err := r.s.StartedByHand(t.Context(), &triggertest.Must(r.Load(t.Context(), r.Names()[0]))(t).State.Submission); err != nil {
		t.Fatal(err)
	}
	r.fire(hour(1), Started)
}

func TestARunByHandHasTheSchedulesParameters(t *testing.T) {
	r, ctx := newRig(t, ""), t.Context()
	triggertest.Must(r.s.Create(ctx, parameterized("concurrencyPolicy: Forbid", model.Parameter{Name: "target", Value: "010: #a"}, model.Parameter{Name: "new", Value: "x"})))(t)
	source := triggertest.Must(argo.CronWithParameters(r.get().Source, r.get().Parameters))(t)
	for _, submission := range []runs.Submission{
		{Template: "cronwf/c"},
		{File: triggertest.File(source)},
		{Template: "CronWorkflow/c", Parameters: []model.Parameter{{Name: "target", Value: "other"}}},
	} {
		triggertest.Must(r.Submit(ctx, submission))(t)
	}
	r.fire(hour(0), "Forbidden")
	r.DriveAll()
	if got := r.Performed(); !slices.Equal(got, []string{"print 010: #a", "print 010: #a", "print other"}) || r.get().Failed != 2 {
		t.Errorf("performed %q from\n%s", got, source)
	}
	if !strings.Contains(source, "value: production") || !strings.Contains(source, "# a comment") {
		t.Errorf("more than the arguments has changed:\n%s", source)
	}
}

func TestTimesThatServeMissedAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, ""), time.Now()
		r.s.now = time.Now
		triggertest.Must(r.s.Create(t.Context(), definition(hourly)))(t)
		time.Sleep(12*time.Hour + 2*time.Minute)
		expect := func(when string) {
			got := r.get()
			if got.Missed.Count != 12 || got.Last.Reason != missed || !got.Missed.Latest[missedShown-1].Equal(start.Add(12*time.Hour)) {
				t.Errorf("%s: %+v, %+v", when, got.Missed, got.Last)
			}
		}
		expect("before it serves")
		var log bytes.Buffer
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		r.s.Serve(ctx, slog.New(slog.NewTextHandler(&log, nil)))
		expect("after it served")
		if strings.Count(log.String(), "missed=12") != 1 || len(r.Names()) > 0 {
			t.Errorf("it started %q, and logged %s", r.Names(), &log)
		}
	})
}

func TestTimesThatTheAlarmMissedAreReported(t *testing.T) {
	r, ctx := newRig(t, hourly), t.Context()
	r.s.alarm = alarmFunc(func(Timetable) error { return nil })
	expect := func(want ...time.Time) {
		t.Helper()
		if err := r.s.Heal(ctx); err != nil {
			t.Fatal(err)
		}
		got := triggertest.Must(r.s.states.Get(ctx, "c"))(t).Value.Missed
		if got.Count != len(want) || !slices.EqualFunc(got.Latest, want, time.Time.Equal) {
			t.Fatalf("missed %+v, want %v", got, want)
		}
	}
	r.clock = hour(3).Add(2 * time.Minute)
	r.fire(hour(2), Started)
	expect(hour(1))
	r.clock = hour(3).Add(10 * time.Minute)
	expect(hour(1), hour(3))
	r.fire(hour(3), Started)
	expect(hour(1))

	triggertest.Must(r.s.Suspend(ctx, "c"))(t)
	r.clock = hour(9)
	triggertest.Must(r.s.Resume(ctx, "c"))(t)
	expect(hour(1))
}

func TestAResubmittedRunCountsAsOneOfTheSchedules(t *testing.T) {
	r := newRig(t, hourly+", concurrencyPolicy: Forbid")
	r.fire(hour(0), Started)
	r.DriveAll()
	triggertest.Must(r.Resubmit(t.Context(), r.Names()[0], runs.Resubmission{}))(t)
	r.fire(hour(1), "Forbidden")
	r.DriveAll()
	if got := r.get(); got.Succeeded+got.Failed != 2 || len(got.Active) > 0 {
		t.Errorf("got %+v", got)
	}
	r.fire(hour(2), Started)
}

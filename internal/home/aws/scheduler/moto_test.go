//go:build aws

package scheduler

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	"github.com/stile-workflows/stile/internal/testkit/emulator"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestOnMoto(t *testing.T) {
	cloud, ctx := emulator.Start(t), t.Context()
	testenv.UseAWS(t, cloud.Endpoint)
	settings := Settings{
		Group: "stile", Function: "arn:aws:lambda:us-east-1:123456789012:function:schedule",
		Role: "arn:aws:iam::123456789012:role/scheduler", DeadLetterQueue: "arn:aws:sqs:us-east-1:123456789012:dead",
	}
	alarm := New(cloud.Config(), settings)
	if _, err := alarm.client.CreateScheduleGroup(ctx, &scheduler.CreateScheduleGroupInput{Name: &settings.Group}); err != nil {
		t.Fatal(err)
	}
	arm := func(name string, lines []string, want ...string) {
		t.Helper()
		if err := alarm.Arm(ctx, name, parse(t, "America/New_York", lines...)); err != nil {
			t.Fatal(err)
		}
		listed, err := alarm.client.ListSchedules(ctx, &scheduler.ListSchedulesInput{GroupName: &settings.Group})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, summary := range listed.Schedules {
			stored, err := alarm.get(ctx, summary.Name)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, *stored.Name+" "+*stored.ScheduleExpression+" "+*stored.ScheduleExpressionTimezone)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}

	const neighbour = "a.1.0 rate(60 minutes) UTC"
	arm("a.1", []string{"@every 1h"}, neighbour)
	arm("a", []string{"0 6 1 * 0"}, "a.0 cron(0 6 1 * ? *) America/New_York", "a.1 cron(0 6 ? * 1 *) America/New_York", neighbour)
	arm("a", []string{"30 2 * * *"}, "a.0 cron(30 2 * * ? *) America/New_York", neighbour)

	stored, err := alarm.get(ctx, new("a.0"))
	want := [4]string{settings.Function, settings.Role, `{"version":1,"schedule":"a","scheduledTime":"<aws.scheduler.scheduled-time>"}`, settings.DeadLetterQueue}
	if err != nil || essence(stored.Target) != want {
		t.Fatalf("the target is %+v, %v", stored, err)
	}
	if !same(stored, alarm.describe(stored.Name, "a", parse(t, "America/New_York", "30 2 * * *")[0])) {
		t.Error("arming it again would update it")
	}
	if rate, err := alarm.get(ctx, new("a.1.0")); err != nil || rate.StartDate.Unix()%3600 != 0 {
		t.Errorf("the rate does not start on the hour: %+v, %v", rate, err)
	}

	arm("a", nil, neighbour)
	arm("a", nil, neighbour)
}

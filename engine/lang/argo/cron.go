package argo

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// A run's name is the CronWorkflow's, a hyphen and ten digits of time.
const longestCronName = 52

// openCron checks a CronWorkflow's own fields. It returns the header that its runs get, and their spec.
func (c *compiler) openCron(m *manifest) (syntax.Header, *document.Node) {
	written := document.Decode[syntax.CronWorkflow](m.root, c.report)
	header, spec := written.Header, written.Spec
	c.checkHeader(m, header)
	c.checkLength(m.kind, header.Metadata.Name, longestCronName)
	c.require(m.root, "a CronWorkflow", "spec")
	c.require(spec.At, "a CronWorkflow", "workflowSpec")
	if spec.At != nil && len(schedulesOf(spec)) == 0 {
		c.report.Errorf(spec.At.Key("schedules"), `a CronWorkflow needs schedules, such as ["0 3 * * *"]`)
	}
	for _, schedule := range schedulesOf(spec) {
		if err := checkSchedule(schedule.Value); err != nil {
			c.report.Errorf(schedule.At, "invalid schedule %q: %v", schedule.Value, err)
		}
	}
	if _, err := time.LoadLocation(spec.Timezone.Value); err != nil {
		c.report.Errorf(spec.Timezone.At, "unknown timezone %q; use a name such as America/New_York", spec.Timezone.Value)
	}
	for key, number := range map[string]int{
		"startingDeadlineSeconds": spec.StartingDeadlineSeconds, "successfulJobsHistoryLimit": spec.KeepSucceeded, "failedJobsHistoryLimit": spec.KeepFailed,
	} {
		if number < 0 {
			c.report.Errorf(spec.At.Get(key), "%s may not be negative", key)
		}
	}
	s := scope{compiler: c, lenient: true, extra: []string{"cronworkflow"}}
	s.condition(spec.When)
	s.expression(spec.StopStrategy.Expression)

	header.Metadata.Labels, header.Metadata.Annotations = spec.WorkflowMetadata.Labels, spec.WorkflowMetadata.Annotations
	return header, spec.WorkflowSpec.At
}

func checkSchedule(schedule string) error {
	// The parser panics on a time zone that nothing follows.
	if strings.Contains(schedule, "TZ=") && !strings.Contains(schedule, " ") {
		return errors.New("it has only a time zone")
	}
	if _, err := cron.ParseStandard(schedule); err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": strconv.")
		return errors.New(cause + "; the fields are minute, hour, day, month and weekday, with Sunday as 0")
	}
	return nil
}

// ReadCron returns the timing of the CronWorkflow that a file runs, or nil if it runs something else.
// What the file leaves out has Argo's default.
func ReadCron(file model.File) *model.Cron {
	report := &document.Report{}
	found := runnable(readMain(file, report), "")
	if len(found) != 1 || found[0].kind != syntax.KindCron {
		return nil
	}
	written := document.Decode[syntax.CronWorkflow](found[0].root, report)
	metadata, spec := written.Metadata, written.Spec
	keep := func(key string, given, fallback int) int {
		if spec.At.Get(key) == nil {
			return fallback
		}
		return given
	}
	return &model.Cron{
		Name: metadata.Name.Value, Namespace: metadata.Namespace.Value,
		Labels: overlay(metadata.Labels), Annotations: overlay(metadata.Annotations),
		Schedules: each(schedulesOf(spec), valueOf), Timezone: spec.Timezone.Value,
		Policy: cmp.Or(spec.ConcurrencyPolicy.Value, "Allow"), DeadlineSeconds: spec.StartingDeadlineSeconds,
		Suspend: spec.Suspend, When: spec.When.Value, StopWhen: spec.StopStrategy.Expression.Value,
		KeepSucceeded: keep("successfulJobsHistoryLimit", spec.KeepSucceeded, 3),
		KeepFailed:    keep("failedJobsHistoryLimit", spec.KeepFailed, 1),
	}
}

// schedulesOf includes the single schedule that Argo had before version 4.
func schedulesOf(spec syntax.CronSpec) []document.Text {
	if spec.Schedule.Value == "" {
		return spec.Schedules
	}
	return append([]document.Text{spec.Schedule}, spec.Schedules...)
}

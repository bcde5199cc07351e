package client

import (
	"context"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/core/spec"
	"github.com/stile-workflows/stile/internal/schedule"
)

// Schedules has the methods of schedule.Schedules that users call.
type Schedules struct{ Client *Client }

func definition(d schedule.Definition) api.ScheduleDefinition {
	return api.ScheduleDefinition{File: *api.SourceOf(d.File), Parameters: d.Parameters, HostOptions: api.HostOptionsOf(d.Host)}
}

// Create stores a schedule.
func (s Schedules) Create(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.Client, to(api.CreateSchedule).withBody(definition(d)))
}

// Update replaces a schedule's definition.
func (s Schedules) Update(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	name := "-" // The server says what is wrong with a file that has no CronWorkflow.
	if cron := spec.ReadCron(d.File); cron != nil {
		name = cron.Name
	}
	return call[schedule.Schedule](ctx, s.Client, to(api.UpdateSchedule, name).withBody(definition(d)))
}

// Get returns a schedule.
func (s Schedules) Get(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.Client, to(api.GetSchedule, name))
}

// Suspend has a schedule start nothing.
func (s Schedules) Suspend(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.Client, to(api.SuspendSchedule, name))
}

// Resume has a schedule fire again.
func (s Schedules) Resume(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.Client, to(api.ResumeSchedule, name))
}

// List returns a page of the schedules.
func (s Schedules) List(ctx context.Context, after string) (schedule.Page, error) {
	return call[schedule.Page](ctx, s.Client, to(api.ListSchedules).withQuery("continue", after))
}

// Delete removes a schedule.
func (s Schedules) Delete(ctx context.Context, name string) error {
	return s.Client.do(ctx, to(api.DeleteSchedule, name))
}

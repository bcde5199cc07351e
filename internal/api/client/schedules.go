package client

import (
	"context"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/schedule"
)

// Schedules implements service.Interface.
func (c *Client) Schedules() service.Schedules { return schedules{c} }

type schedules struct{ client *Client }

func definition(d schedule.Definition) api.ScheduleDefinition {
	return api.ScheduleDefinition{File: *api.SourceOf(d.File), Parameters: d.Parameters, HostOptions: api.HostOptionsOf(d.Host)}
}

func (s schedules) Create(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.client, to(api.CreateSchedule).withBody(definition(d)))
}

func (s schedules) Update(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	name := "-" // The server says what is wrong with a file that has no CronWorkflow.
	if cron := argo.ReadCron(d.File); cron != nil {
		name = cron.Name
	}
	return call[schedule.Schedule](ctx, s.client, to(api.UpdateSchedule, name).withBody(definition(d)))
}

func (s schedules) Get(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.client, to(api.GetSchedule, name))
}

func (s schedules) Suspend(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.client, to(api.SuspendSchedule, name))
}

func (s schedules) Resume(ctx context.Context, name string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.client, to(api.ResumeSchedule, name))
}

func (s schedules) List(ctx context.Context, after string) (schedule.Page, error) {
	return call[schedule.Page](ctx, s.client, to(api.ListSchedules).withQuery("continue", after))
}

func (s schedules) Delete(ctx context.Context, name string) error {
	return s.client.do(ctx, to(api.DeleteSchedule, name))
}

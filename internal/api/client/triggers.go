package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/batch"
	"github.com/stile-workflows/stile/internal/core/spec"
	"github.com/stile-workflows/stile/internal/library"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/schedule"
	"github.com/stile-workflows/stile/internal/service"
)

// Templates has the methods of library.Library.
type Templates struct{ Client *Client }

// Create lints and stores the documents in files.
func (t Templates) Create(ctx context.Context, files []model.File, replace bool) (library.Templates, error) {
	return call[library.Templates](ctx, t.Client, request{
		method: http.MethodPost, path: route("templates"), repeatable: true, body: api.TemplateFiles{Files: api.SourcesOf(files), Replace: replace},
	})
}

// List returns a page of the stored documents.
func (t Templates) List(ctx context.Context, after string) (library.Templates, error) {
	return call[library.Templates](ctx, t.Client, listing("templates", after))
}

// Get returns a stored document.
func (t Templates) Get(ctx context.Context, name string) (library.Template, error) {
	return call[library.Template](ctx, t.Client, aboutTemplate(http.MethodGet, name))
}

// Delete removes a stored document.
func (t Templates) Delete(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, t.Client, aboutTemplate(http.MethodDelete, name))
	return err
}

func aboutTemplate(method, name string) request {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		kind, bare = "", name
	}
	return request{method: method, path: route("templates", bare), query: query("kind", kind)}
}

func listing(collection, after string) request {
	return request{method: http.MethodGet, path: route(collection), query: query("continue", after)}
}

// Schedules has the methods of schedule.Schedules that users call.
type Schedules struct{ Client *Client }

func (s Schedules) call(ctx context.Context, method string, body any, path ...string) (schedule.Schedule, error) {
	return call[schedule.Schedule](ctx, s.Client, request{method: method, path: route(append([]string{"schedules"}, path...)...), body: body, repeatable: true})
}

func definition(d schedule.Definition) api.ScheduleDefinition {
	return api.ScheduleDefinition{File: *api.SourceOf(d.File), Parameters: d.Parameters, HostOptions: api.HostOptionsOf(d.Host)}
}

// Create stores a schedule.
func (s Schedules) Create(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	return s.call(ctx, http.MethodPost, definition(d))
}

// Update replaces a schedule's definition.
func (s Schedules) Update(ctx context.Context, d schedule.Definition) (schedule.Schedule, error) {
	name := "-" // The server says what is wrong with a file that has no CronWorkflow.
	if cron := spec.ReadCron(d.File); cron != nil {
		name = cron.Name
	}
	return s.call(ctx, http.MethodPut, definition(d), name)
}

// Get returns a schedule.
func (s Schedules) Get(ctx context.Context, name string) (schedule.Schedule, error) {
	return s.call(ctx, http.MethodGet, nil, name)
}

// Suspend has a schedule start nothing.
func (s Schedules) Suspend(ctx context.Context, name string) (schedule.Schedule, error) {
	return s.call(ctx, http.MethodPost, nil, name, "suspend")
}

// Resume has a schedule fire again.
func (s Schedules) Resume(ctx context.Context, name string) (schedule.Schedule, error) {
	return s.call(ctx, http.MethodPost, nil, name, "resume")
}

// List returns a page of the schedules.
func (s Schedules) List(ctx context.Context, after string) (schedule.Page, error) {
	return call[schedule.Page](ctx, s.Client, listing("schedules", after))
}

// Delete removes a schedule.
func (s Schedules) Delete(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, s.Client, request{method: http.MethodDelete, path: route("schedules", name)})
	return err
}

// Batches has the methods of batch.Batches that users call.
type Batches struct{ Client *Client }

// Submit starts a batch. However often it has to be sent, it starts one.
func (b Batches) Submit(ctx context.Context, r batch.Request) (batch.Batch, error) {
	body := api.BatchRequest{Envelope: envelope(r.Submission), Sheet: api.SourceOf(r.Sheet), Parallelism: r.Parallelism}
	for _, row := range r.Rows {
		body.Rows = append(body.Rows, row)
	}
	return call[batch.Batch](ctx, b.Client, keyed(request{method: http.MethodPost, path: route("batches"), body: body}, r.Submission.Key))
}

// Get returns a batch with a page of its failed rows.
func (b Batches) Get(ctx context.Context, name, after string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, request{method: http.MethodGet, path: route("batches", name), query: query("continue", after)})
}

// Progress returns a batch without its failed rows.
func (b Batches) Progress(ctx context.Context, name string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, request{method: http.MethodGet, path: route("batches", name), query: query("brief", true)})
}

// List returns a page of the batches.
func (b Batches) List(ctx context.Context, after string) (batch.Page, error) {
	return call[batch.Page](ctx, b.Client, listing("batches", after))
}

// Stop has a batch start no more rows, and stops those that are running.
func (b Batches) Stop(ctx context.Context, name string, r service.Request) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, request{
		method: http.MethodPost, path: route("batches", name, "stop"), body: api.Reason{Message: r.Message}, repeatable: true,
	})
}

// Retry runs a batch's failed rows again.
func (b Batches) Retry(ctx context.Context, name string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, request{method: http.MethodPost, path: route("batches", name, "retry")})
}

// Delete removes a batch.
func (b Batches) Delete(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, b.Client, request{method: http.MethodDelete, path: route("batches", name)})
	return err
}

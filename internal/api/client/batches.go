package client

import (
	"context"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/batch"
	"github.com/stile-workflows/stile/internal/service"
)

// Batches has the methods of batch.Batches that users call.
type Batches struct{ Client *Client }

// Submit starts a batch. However often it has to be sent, it starts one.
func (b Batches) Submit(ctx context.Context, r batch.Request) (batch.Batch, error) {
	body := api.BatchRequest{Envelope: envelope(r.Submission), Sheet: api.SourceOf(r.Sheet), Parallelism: r.Parallelism}
	for _, row := range r.Rows {
		body.Rows = append(body.Rows, row)
	}
	return call[batch.Batch](ctx, b.Client, to(api.SubmitBatch).withBody(body).withKey(r.Submission.Key))
}

// Get returns a batch with a page of its failed rows.
func (b Batches) Get(ctx context.Context, name, after string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, to(api.GetBatch, name).withQuery("continue", after))
}

// Progress returns a batch without its failed rows.
func (b Batches) Progress(ctx context.Context, name string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, to(api.GetBatch, name).withQuery("brief", true))
}

// List returns a page of the batches.
func (b Batches) List(ctx context.Context, after string) (batch.Page, error) {
	return call[batch.Page](ctx, b.Client, to(api.ListBatches).withQuery("continue", after))
}

// Stop has a batch start no more rows, and stops those that are running.
func (b Batches) Stop(ctx context.Context, name string, r service.Request) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, to(api.StopBatch, name).withBody(api.Reason{Message: r.Message}))
}

// Retry runs a batch's failed rows again.
func (b Batches) Retry(ctx context.Context, name string) (batch.Batch, error) {
	return call[batch.Batch](ctx, b.Client, to(api.RetryBatch, name))
}

// Delete removes a batch.
func (b Batches) Delete(ctx context.Context, name string) error {
	return b.Client.do(ctx, to(api.DeleteBatch, name))
}

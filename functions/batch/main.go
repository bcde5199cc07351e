// The batch function starts the runs and the batches that the queue's messages ask for.
package main

import (
	"context"

	"github.com/stile-workflows/stile/internal/cloud/function"
	"github.com/stile-workflows/stile/internal/cloud/hosted"
	"github.com/stile-workflows/stile/internal/cloud/queue"
	"github.com/stile-workflows/stile/internal/trigger"
)

func main() {
	service, _ := hosted.New(function.Settings(), function.AWS(), nil)
	consumer := queue.Consumer(func(ctx context.Context, id string, body []byte) (trigger.Started, error) {
		return trigger.Start(ctx, service, id, body)
	})
	function.Serve(function.InTime(consumer.Handle))
}

// The batch function starts the runs and the batches that the queue's messages ask for.
package main

import (
	"context"

	"github.com/stile-workflows/stile/internal/home/aws/function"
	"github.com/stile-workflows/stile/internal/home/aws/hosted"
	"github.com/stile-workflows/stile/internal/service/trigger"
)

func main() {
	service, _ := hosted.New(function.Settings(), function.AWS(), nil)
	consumer := hosted.Consumer(func(ctx context.Context, id string, body []byte) (trigger.Started, error) {
		return trigger.Start(ctx, service, id, body)
	})
	function.Serve(function.InTime(consumer.Handle))
}

package hosted

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/aws/aws-lambda-go/events"

	"github.com/stile-workflows/stile/internal/service/trigger"
)

// Consumer acts on one message from SQS, as trigger.Start does.
type Consumer func(ctx context.Context, id string, body []byte) (trigger.Started, error)

// Handle acts on all of a delivery's messages at once. It returns no error,
// since that would have them all delivered again. A bad message is reported like
// any other that failed, so that SQS itself moves it, and can move it back.
func (c Consumer) Handle(ctx context.Context, delivery events.SQSEvent) (events.SQSEventResponse, error) {
	failed := make([]bool, len(delivery.Records))
	var messages sync.WaitGroup
	for i, message := range delivery.Records {
		messages.Go(func() { failed[i] = !c.take(ctx, message) })
	}
	messages.Wait()
	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for i, message := range delivery.Records {
		if failed[i] {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.MessageId})
		}
	}
	return response, nil
}

func (c Consumer) take(ctx context.Context, message events.SQSMessage) (taken bool) {
	log := slog.With("messageId", message.MessageId, "delivery", message.Attributes["ApproximateReceiveCount"])
	defer func() {
		if fault := recover(); fault != nil {
			log.ErrorContext(ctx, "a message met a bug in stile", "error", fmt.Sprint(fault), "stack", string(debug.Stack()))
		}
	}()
	started, err := c(ctx, message.MessageId, []byte(message.Body))
	switch {
	case trigger.Bad(err):
		log.WarnContext(ctx, "a message is refused", "error", fmt.Sprintf("%.2000s", err))
	case err != nil:
		log.ErrorContext(ctx, "a message failed, and will be delivered again", "error", err)
	case started.Batch != "":
		log.InfoContext(ctx, "a message started a batch", "batch", started.Batch)
	default:
		log.InfoContext(ctx, "a message started a run", "run", started.RunID, "name", started.Run)
	}
	return err == nil
}

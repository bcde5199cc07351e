package hosted

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/trigger"
)

func TestOnlyTheMessagesThatFailedAreReported(t *testing.T) {
	var log bytes.Buffer
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	ctx, timeIsUp := context.WithCancel(t.Context())
	consumer := Consumer(func(ctx context.Context, id string, _ []byte) (started trigger.Started, err error) {
		switch id {
		case "slow":
			<-ctx.Done()
			err = ctx.Err()
		case "bad":
			err = runs.Errorf(runs.ErrRefused, "no template")
		case "unlucky":
			err = errors.New("throttled")
		case "poison":
			panic("a bug")
		default:
			timeIsUp()
		}
		return started, err
	})
	for ids, want := range map[string]string{
		"good":                         `[]`,
		"slow bad unlucky poison good": `[{"itemIdentifier":"slow"},{"itemIdentifier":"bad"},{"itemIdentifier":"unlucky"},{"itemIdentifier":"poison"}]`,
	} {
		var delivery events.SQSEvent
		for id := range strings.FieldsSeq(ids) {
			delivery.Records = append(delivery.Records, events.SQSMessage{MessageId: id})
		}
		response, err := consumer.Handle(ctx, delivery)
		if got, _ := json.Marshal(response); err != nil || string(got) != `{"batchItemFailures":`+want+`}` {
			t.Errorf("%s: got %s, %v", ids, got, err)
		}
	}
	if want := `level=WARN msg="a message is refused" messageId=bad delivery="" error="no template"`; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}

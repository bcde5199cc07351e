package fargate

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/home/aws/job"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/record"
)

// booking is an attempt that waits for its agent.
type booking struct {
	Task  model.Task `json:"task"`
	Token digest     `json:"token"`
	// BeginBy is the latest start that lets the step end before it counts as lost.
	BeginBy model.Instant          `json:"beginBy"`
	Images  map[string]image.Image `json:"images,omitempty"`
}

type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

func (b *booking) endBy() time.Time { return b.BeginBy.Time().Add(b.Task.Timeout + stack.StoreTime) }

func bookingKey(a job.Attempt) string { return a.Task().BlobPrefix() + "booking" }

// book stores a booking for the agent server to hand out, and returns the token that gets it.
func book(ctx context.Context, storage record.Storage, b booking) (token string, err error) {
	token = rand.Text()
	b.Token = digestOf(token)
	data, err := codec.Seal(ctx, storage.Key, &b)
	if err != nil {
		return "", err
	}
	return token, storage.Blobs.Put(ctx, bookingKey(job.AttemptOf(&b.Task)), bytes.NewReader(data))
}

func readBooking(ctx context.Context, storage record.Storage, a job.Attempt) (*booking, error) {
	data, err := codec.Get(ctx, storage.Blobs, bookingKey(a))
	if err != nil {
		return nil, err
	}
	var b booking
	return &b, codec.Open(ctx, storage.Key, data, &b)
}

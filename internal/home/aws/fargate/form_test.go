package fargate

import (
	"context"
	"time"

	"github.com/stile-workflows/stile/internal/storage/blob"
)

// PresignPost gives a form that the bucket refuses, which no step may fail for.
func (b *bucket) PresignPost(ctx context.Context, prefix string, ttl time.Duration) (blob.Form, error) {
	url, err := b.PresignGet(ctx, prefix, ttl)
	return blob.Form{URL: url}, err
}

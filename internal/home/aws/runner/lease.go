package runner

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/stile-workflows/stile/internal/home/aws/job"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// lease is a blob.Store of presigned URLs, which it renews when one fails.
// Nobody can tell when that will be: they die with the session that signed them.
type lease struct {
	renew func(ctx context.Context) (job.Request, error)

	mu      sync.Mutex
	current blob.Store
}

func (l *lease) Get(ctx context.Context, key string) (body io.ReadCloser, err error) {
	err = l.use(ctx, func(blobs blob.Store) error {
		body, err = blobs.Get(ctx, key)
		return err
	})
	return body, err
}

func (l *lease) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	return l.use(ctx, func(blobs blob.Store) error { return blobs.Put(ctx, key, body) })
}

func (l *lease) List(ctx context.Context, prefix string) ([]string, error) {
	return l.blobs().List(ctx, prefix)
}

func (*lease) DeleteAll(context.Context, string) error { return errors.ErrUnsupported }

func (l *lease) blobs() blob.Store {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *lease) use(ctx context.Context, do func(blob.Store) error) error {
	err := do(l.blobs())
	if err == nil || errors.Is(err, blob.ErrNotFound) || ctx.Err() != nil {
		return err
	}
	request, err := l.renew(ctx)
	if err != nil {
		return err
	}
	_, fresh, err := open(ctx, request)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.current = fresh
	l.mu.Unlock()
	return do(fresh)
}

package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// tries bounds the requests for one blob. S3 expects its clients to repeat a few.
const tries = 5

// bucketClient gives up on a connection that died while the function was frozen, so that it is tried again.
var bucketClient = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 20 * time.Second
	transport.MaxIdleConnsPerHost = 16 // as many as move the files of a folder
	return &http.Client{Transport: transport}
}()

// presigned is a blob.Store that holds only the keys for which it has URLs.
type presigned struct {
	get, put map[string]string
	// post is by prefix.
	post map[string]blob.Form
}

func (p presigned) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	url, granted := p.get[key]
	if !granted {
		return nil, blob.ErrNotFound
	}
	return get(ctx, url)
}

func (p presigned) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	answer, err := send(ctx, func() (*http.Request, error) { return p.upload(ctx, key, body) })
	if err != nil {
		return err
	}
	return answer.Close()
}

func (p presigned) upload(ctx context.Context, key string, body io.ReadSeeker) (*http.Request, error) {
	if url, granted := p.put[key]; granted {
		return putRequest(ctx, url, body)
	}
	for prefix, form := range p.post {
		if strings.HasPrefix(key, prefix) {
			return formRequest(ctx, form, key, body)
		}
	}
	return nil, fmt.Errorf("this step may not write %q", key)
}

func (p presigned) List(_ context.Context, prefix string) ([]string, error) {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.get)), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}

func (presigned) DeleteAll(context.Context, string) error { return errors.ErrUnsupported }

func download(ctx context.Context, url string) ([]byte, error) {
	body, err := get(ctx, url)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func get(ctx context.Context, url string) (io.ReadCloser, error) {
	return send(ctx, func() (*http.Request, error) { return http.NewRequestWithContext(ctx, http.MethodGet, url, nil) })
}

// send returns the body of a successful answer. Its errors leave out the URL, which is a credential.
func send(ctx context.Context, newRequest func() (*http.Request, error)) (io.ReadCloser, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2}
	return backoff.Retry(ctx, func() (io.ReadCloser, error) {
		request, err := newRequest()
		if err != nil {
			return nil, backoff.Permanent(secret.WithoutURL(err))
		}
		answer, err := bucketClient.Do(request)
		if err != nil {
			return nil, secret.WithoutURL(err)
		}
		if answer.StatusCode == http.StatusOK || answer.StatusCode == http.StatusNoContent {
			return answer.Body, nil
		}
		answer.Body.Close()
		switch err = fmt.Errorf("stile's bucket answered %s", answer.Status); {
		case answer.StatusCode == http.StatusNotFound:
			return nil, backoff.Permanent(blob.ErrNotFound)
		case answer.StatusCode < http.StatusInternalServerError:
			return nil, backoff.Permanent(err)
		default:
			return nil, err
		}
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithMaxTries(tries))
}

func putRequest(ctx context.Context, url string, body io.ReadSeeker) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, nil)
	if err != nil {
		return nil, err
	}
	request.ContentLength, err = rewind(body)
	if request.ContentLength > 0 { // Otherwise the length would count as unknown, which S3 refuses.
		request.Body = io.NopCloser(body)
	}
	return request, err
}

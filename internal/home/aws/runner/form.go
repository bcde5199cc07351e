package runner

import (
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net/http"

	"github.com/stile-workflows/stile/internal/storage/blob"
)

// formRequest uploads a blob as a browser would. S3 wants the file last, and the length of the whole.
func formRequest(ctx context.Context, form blob.Form, key string, body io.ReadSeeker) (*http.Request, error) {
	size, err := rewind(body)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	parts := multipart.NewWriter(&text) // Writing to a buffer cannot fail.
	_ = parts.WriteField("key", key)
	for name, value := range form.Fields {
		_ = parts.WriteField(name, value)
	}
	_, _ = parts.CreateFormFile("file", "blob")
	opening := text.Len()
	_ = parts.Close()
	whole := io.MultiReader(bytes.NewReader(text.Bytes()[:opening]), body, bytes.NewReader(text.Bytes()[opening:]))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, form.URL, whole)
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(text.Len()) + size
	request.Header.Set("Content-Type", parts.FormDataContentType())
	return request, nil
}

// rewind returns the size of body, and leaves it at its start.
func rewind(body io.Seeker) (int64, error) {
	size, err := body.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = body.Seek(0, io.SeekStart)
	}
	return size, err
}

package codec

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// Describe reads content to its end, and returns what Checked will expect of it under a key.
func Describe(key string, content io.Reader) (model.BlobLocation, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return model.BlobLocation{Key: key, Size: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, err
}

// Checked returns a reader of body that ends in ErrDamaged, instead of io.EOF, unless that is
// the blob described. Format version 1 gave only its size.
func Checked(body io.Reader, want model.BlobLocation) io.Reader {
	return &checked{body: body, want: want, sum: sha256.New()}
}

type checked struct {
	body io.Reader
	want model.BlobLocation
	size int64
	sum  hash.Hash
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	c.size += int64(n)
	c.sum.Write(p[:n])
	switch {
	case !errors.Is(err, io.EOF):
	case c.size != c.want.Size:
		err = Damaged("the blob %q has %d bytes, not %d", c.want.Key, c.size, c.want.Size)
	case c.want.SHA256 != "" && c.want.SHA256 != hex.EncodeToString(c.sum.Sum(nil)):
		err = Damaged("the blob %q does not match its hash", c.want.Key)
	}
	return n, err
}

// GetChecked opens a blob as Checked. One that is missing is damaged too.
func GetChecked(ctx context.Context, blobs blob.Store, at model.BlobLocation) (io.ReadCloser, error) {
	body, err := blobs.Get(ctx, at.Key)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, Damaged("the blob %q is missing", at.Key)
	} else if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{Checked(body, at), body}, nil
}

// Verify reads a blob only to check it.
func Verify(ctx context.Context, blobs blob.Store, at model.BlobLocation) error {
	body, err := GetChecked(ctx, blobs, at)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}

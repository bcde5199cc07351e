package codec

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/stile-workflows/stile/internal/storage/blob"
)

// spillAbove is the most that Encode leaves for the store to keep.
const spillAbove = 64 << 10

// Place is where a value is kept.
type Place struct {
	// Name tells it from every other place. What was encoded for one name is damaged under another.
	Name string
	// Blobs takes a large value, under Prefix.
	Blobs  blob.Store
	Prefix string
	// Key, if set, seals it.
	Key *Key
}

// Encode returns data small enough for the store, and the size of the value
// before compression. A large value goes to a blob first.
func Encode[T any](ctx context.Context, at Place, value *T) (data []byte, size int, err error) {
	data, size, err = marshal(ctx, at, value)
	if err != nil || len(data) <= spillAbove {
		return data, size, err
	}
	key, err := putByHash(ctx, at, data)
	return frame(at.Name, formSpilled, append(make([]byte, headerBytes), key...)), size, err
}

// Decode reads what Encode wrote, and returns the same size.
func Decode[T any](ctx context.Context, at Place, data []byte, value *T) (size int, err error) {
	if key := SpilledTo(at, data); key != "" {
		if data, err = GetByHash(ctx, at.Blobs, key); err != nil {
			return 0, err
		}
	}
	return unmarshal(ctx, at, data, value)
}

// Put stores a value as a blob, whatever its size. Decode reads what GetByHash returns for the key.
func Put[T any](ctx context.Context, at Place, value *T) (key string, size int, err error) {
	data, size, err := marshal(ctx, at, value)
	if err == nil {
		key, err = putByHash(ctx, at, data)
	}
	return key, size, err
}

// SpilledTo returns the key of the blob that Encode put a value in, or "" if data holds it all or is damaged.
func SpilledTo(at Place, data []byte) string {
	if len(data) < 2 || data[1] != formSpilled {
		return ""
	}
	_, key, _ := unframe(at.Name, data)
	return string(key)
}

// Hash names content.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// putByHash stores content under its hash, so that no writer overwrites what another needs.
func putByHash(ctx context.Context, at Place, content []byte) (key string, err error) {
	key = at.Prefix + Hash(content)
	return key, at.Blobs.Put(ctx, key, bytes.NewReader(content))
}

// GetByHash reads a blob whose key ends in the Hash of its content. One that differs or is missing is ErrDamaged.
func GetByHash(ctx context.Context, blobs blob.Store, key string) ([]byte, error) {
	if !fs.ValidPath(key) {
		return nil, Damaged("%q is not the key of a blob", key)
	}
	content, err := Get(ctx, blobs, key)
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return nil, Damaged("%w: %q", blob.ErrNotFound, key)
	case err != nil:
		return nil, err
	case Hash(content) != path.Base(key):
		return nil, Damaged("the blob %q does not match its hash", key)
	}
	return content, nil
}

// Get reads a whole blob.
func Get(ctx context.Context, blobs blob.Store, key string) ([]byte, error) {
	body, err := blobs.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read blob %s: %w", key, err)
	}
	defer body.Close()
	return io.ReadAll(body)
}

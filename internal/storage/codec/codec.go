// Package codec is the one stored format, of journal entries, snapshots, inbox items,
// records and the payloads of our own functions: a byte for the version, a byte for
// the form, a checksum, and a body.
package codec

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// compressAbove leaves alone what already fits DynamoDB's smallest unit of 1 KB.
const compressAbove = 810

var (
	// A step's output need not be UTF-8, and must come back as it was.
	decoding = must(cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, MaxNestedLevels: 256,
	}.DecMode())
	compressor = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20)))
	})
	// buffers hold a value's CBOR until it has been compressed, sealed or copied.
	buffers      = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	decompressor = sync.OnceValue(func() *zstd.Decoder { return must(zstd.NewReader(nil)) })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Marshal returns the whole of a value, however large. Unlike JSON, it keeps text that is not UTF-8.
// Nothing is sealed, so what it returns is not for storing.
func Marshal[T any](value *T) ([]byte, error) { return Seal(context.Background(), nil, value) }

// Unmarshal reads what Marshal returned.
func Unmarshal[T any](data []byte, value *T) error {
	return Open(context.Background(), nil, data, value)
}

// Seal is Marshal for what only a holder of the key may read.
func Seal[T any](ctx context.Context, key *Key, value *T) ([]byte, error) {
	data, _, err := marshal(ctx, Place{Key: key}, value)
	return data, err
}

// Open reads what Seal or Marshal returned.
func Open[T any](ctx context.Context, key *Key, data []byte, value *T) error {
	_, err := unmarshal(ctx, Place{Key: key}, data, value)
	return err
}

// marshal also returns the size before compression.
func marshal[T any](ctx context.Context, at Place, value *T) (data []byte, size int, err error) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer reuse(buffer)
	buffer.Reset()
	buffer.Write(make([]byte, headerBytes))
	if err := cbor.MarshalToBuffer(value, buffer); err != nil {
		return nil, 0, fmt.Errorf("encode %T: %w", value, err)
	}
	form, data, size := byte(formPlain), buffer.Bytes(), buffer.Len()
	if size > compressAbove {
		form, data = formCompressed, compressor().EncodeAll(data[headerBytes:], make([]byte, headerBytes))
	}
	if at.Key != nil {
		form |= formSealed
		if data, err = at.Key.seal(ctx, at.Name, form, data[headerBytes:]); err != nil {
			return nil, 0, err
		}
	}
	if form == formPlain {
		data = bytes.Clone(data)
	}
	return frame(at.Name, form, data), size, nil
}

// reuse does not keep a buffer as large as a snapshot's, which would add to a run's memory.
func reuse(buffer *bytes.Buffer) {
	if buffer.Cap() <= 1<<20 {
		buffers.Put(buffer)
	}
}

func unmarshal[T any](ctx context.Context, at Place, data []byte, value *T) (size int, err error) {
	form, body, err := unframe(at.Name, data)
	if err == nil && form&formSealed != 0 && data[0] > 1 { // version 1 sealed nothing
		body, err = at.Key.open(ctx, at.Name, form, body)
		form &^= formSealed
	}
	if err != nil {
		return 0, err
	}
	switch form {
	case formPlain:
	case formCompressed:
		body, err = decompressor().DecodeAll(body, nil)
	default:
		err = fmt.Errorf("form %d is unknown", form)
	}
	if err == nil {
		err = decoding.Unmarshal(body, value)
	}
	if err != nil {
		return 0, Damaged("%w", err)
	}
	return headerBytes + len(body), nil
}

// Package codec is the one stored format, of journal entries, snapshots, inbox items,
// records and the payloads of our own functions: a byte for the version, a byte for
// the form, a checksum, and a body.
package codec

import (
	"bytes"
	"fmt"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// compressAbove leaves alone what already fits DynamoDB's smallest unit of 1 KB.
const compressAbove = 850

var (
	// A step's output need not be UTF-8, and must come back as it was.
	decoding = must(cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, MaxNestedLevels: 256,
	}.DecMode())
	compressor = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20)))
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder { return must(zstd.NewReader(nil)) })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Marshal returns the whole of a value, however large. Unlike JSON, it keeps text that is not UTF-8.
func Marshal[T any](value *T) ([]byte, error) {
	data, _, err := marshal("", value)
	return data, err
}

// Unmarshal reads what Marshal returned.
func Unmarshal[T any](data []byte, value *T) error {
	_, err := unmarshal("", data, value)
	return err
}

// marshal also returns the size before compression.
func marshal[T any](name string, value *T) (data []byte, size int, err error) {
	buffer := bytes.NewBuffer(make([]byte, headerBytes, 512))
	if err := cbor.MarshalToBuffer(value, buffer); err != nil {
		return nil, 0, fmt.Errorf("encode %T: %w", value, err)
	}
	data, size = buffer.Bytes(), buffer.Len()
	if size <= compressAbove {
		return frame(name, formPlain, data), size, nil
	}
	return frame(name, formCompressed, compressor().EncodeAll(data[headerBytes:], make([]byte, headerBytes))), size, nil
}

func unmarshal[T any](name string, data []byte, value *T) (size int, err error) {
	form, body, err := unframe(name, data)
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

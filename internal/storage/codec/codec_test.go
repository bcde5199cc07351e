package codec_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/store"
)

func TestValuesComeBackAndFitTheStore(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	at := codec.Place{Name: "a", Blobs: folder.New(t.TempDir()), Prefix: "p/"}
	for name, value := range map[string]string{
		"empty": "", "not UTF-8": "\xff\x00", "compressible": strings.Repeat("ab", 1<<20), "incompressible": string(noise),
	} {
		data, size, err := codec.Encode(t.Context(), at, &value)
		if err != nil || len(data) > store.MaxDataBytes {
			t.Fatalf("%s: %d bytes, %v", name, len(data), err)
		}
		var got string
		if gotSize, err := codec.Decode(t.Context(), at, data, &got); err != nil || got != value || gotSize != size {
			t.Errorf("%s: got %d bytes and size %d, want %d and %d: %v", name, len(got), gotSize, len(value), size, err)
		}
	}
}

func TestNewerAndDamagedDataAreRefused(t *testing.T) {
	var value string
	if _, err := codec.Decode(t.Context(), codec.Place{}, []byte{codec.Version + 1, 0, 0x60}, &value); !errors.Is(err, codec.ErrNewer) {
		t.Errorf("a newer version gives %v", err)
	}
	for _, data := range [][]byte{nil, {1}, {0, 0, 0x60}, {1, 9, 0x60}, {1, 1, 0x60}, {1, 0, 0x65, 'a'}} {
		if _, err := codec.Decode(t.Context(), codec.Place{}, data, &value); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("% x gives %v", data, err)
		}
	}
}

func TestEveryFlipAndCutIsDamage(t *testing.T) {
	noise := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	at := codec.Place{Name: "a", Blobs: folder.New(t.TempDir()), Prefix: "p/"}
	expectDamage := func(at codec.Place, data []byte) {
		t.Helper()
		if _, err := codec.Decode(t.Context(), at, data, new(string)); !errors.Is(err, codec.ErrDamaged) {
			t.Errorf("% x under %q gives %v", data, at.Name, err)
		}
	}
	for _, value := range []string{"plain", strings.Repeat("compressed", 200), string(noise)} {
		data, _, err := codec.Encode(t.Context(), at, &value)
		if err != nil {
			t.Fatal(err)
		}
		for bit := range 8 * len(data) {
			flipped := slices.Clone(data)
			flipped[bit/8] ^= 1 << (bit % 8)
			expectDamage(at, flipped)
			expectDamage(at, data[:bit/8])
		}
		expectDamage(codec.Place{Name: "b", Blobs: at.Blobs}, data)
		if key := codec.SpilledTo(at, data); key != "" {
			other, _ := codec.Marshal(new("another value"))
			if err := at.Blobs.Put(t.Context(), key, bytes.NewReader(other)); err != nil {
				t.Fatal(err)
			}
			expectDamage(at, data)
		}
	}
}

func TestVersion1IsRead(t *testing.T) {
	var value string
	if _, err := codec.Decode(t.Context(), codec.Place{Name: "a"}, []byte{1, 0, 0x61, 'x'}, &value); err != nil || value != "x" {
		t.Errorf("got %q, %v", value, err)
	}
}

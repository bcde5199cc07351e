package codec_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/codec"
)

func TestOnlyItsOwnKeyOpensWhatIsSealed(t *testing.T) {
	ctx, key := t.Context(), codec.KeyOf(bytes.Repeat([]byte("a"), 32))
	derived, err := key.Derive(ctx, "an attempt")
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{"qZ7wXk92PvLm", strings.Repeat("qZ7wXk92PvLm", 200)} {
		data, err := codec.Seal(ctx, key, &value)
		if err != nil || bytes.Contains(data, []byte("qZ7wXk92")) {
			t.Fatalf("sealed as %q: %v", data, err)
		}
		var got string
		if err := codec.Open(ctx, key, data, &got); err != nil || got != value {
			t.Errorf("opened as %q: %v", got, err)
		}
		for _, other := range []*codec.Key{nil, codec.KeyOf(bytes.Repeat([]byte("b"), 32)), codec.KeyOf(derived)} {
			if err := codec.Open(ctx, other, data, &got); !errors.Is(err, codec.ErrKey) || errors.Is(err, codec.ErrDamaged) {
				t.Errorf("another key gives %v", err)
			}
		}
		for i := 1; i < len(data); i++ {
			data[i] ^= 1
			if err := codec.Open(ctx, key, data, &got); !errors.Is(err, codec.ErrDamaged) {
				t.Errorf("a flip in byte %d gives %v", i, err)
			}
			data[i] ^= 1
		}
	}
}

package enginetest

import (
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// Stored returns a value as it reads back from CBOR, in which runs are stored.
func Stored[T any](t testing.TB, value *T) *T {
	t.Helper()
	var read T
	data, err := cbor.Marshal(value)
	if err == nil {
		err = cbor.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &read
}

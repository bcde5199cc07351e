package workflowtest

import (
	"path/filepath"
	"testing"

	"github.com/stile-workflows/stile/internal/blob/folder"
	"github.com/stile-workflows/stile/internal/codec"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/store/sqlite"
)

// Storage returns a fresh SQLite store and blob folder.
func Storage(t testing.TB) record.Storage {
	t.Helper()
	dir := t.TempDir()
	db, err := sqlite.Open(filepath.Join(dir, "stile.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return record.Storage{Store: db, Blobs: folder.New(filepath.Join(dir, "blobs")), Key: Key()}
}

// Key returns one that is the same in every test, for the stores that are kept as fixtures.
func Key() *codec.Key { return codec.KeyOf([]byte("this key seals only the data of tests")) }

// Stored returns a value as it reads back after being stored.
func Stored[T any](t testing.TB, value *T) *T {
	t.Helper()
	var read T
	data, _, err := codec.Encode(t.Context(), codec.Place{}, value)
	if err == nil {
		_, err = codec.Decode(t.Context(), codec.Place{}, data, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &read
}

// Package workflowtest gives tests a real storage, and a home that drives nothing.
package workflowtest

import (
	"path/filepath"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store/sqlite"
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

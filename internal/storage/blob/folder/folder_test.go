package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/testkit/blobtest"
)

func TestContract(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) blob.Store { return New(filepath.Join(t.TempDir(), "not", "yet")) })
}

func TestPutExplainsWhatAFolderCannotHold(t *testing.T) {
	s := New(t.TempDir())
	must(t, put(t, s, "a/b"))
	for key, want := range map[string]string{
		"a":                  `it is a prefix of "a/b"`,
		"a/b/c/d":            `"a/b" is a blob`,
		"a/" + partial + "x": "reserved",
	} {
		if err := put(t, s, key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", key, err, want)
		}
	}
}

func TestLinksDoNotLeadOut(t *testing.T) {
	s, outside := New(t.TempDir()), New(t.TempDir())
	must(t, put(t, outside, "folder/blob"))
	must(t, os.Symlink(outside.dir, filepath.Join(s.dir, "link")))

	_, getErr := s.Get(t.Context(), "link/folder/blob")
	_, listErr := s.List(t.Context(), "link/folder/")
	for i, err := range []error{getErr, listErr, put(t, s, "link/folder/new"), s.DeleteAll(t.Context(), "link/folder/")} {
		if err == nil {
			t.Errorf("call %d followed the link", i)
		}
	}
	if keys, err := outside.List(t.Context(), "folder/"); err != nil || len(keys) != 1 {
		t.Errorf("outside are %q, %v", keys, err)
	}
}

func TestFilesArePrivate(t *testing.T) {
	s := New(filepath.Join(t.TempDir(), "blobs"))
	must(t, put(t, s, "a/b"))
	for name, want := range map[string]fs.FileMode{".": 0o700, "a": 0o700, "a/b": 0o600} {
		info, err := os.Stat(filepath.Join(s.dir, name))
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func BenchmarkPut(b *testing.B) {
	s := New(b.TempDir())
	for b.Loop() {
		must(b, put(b, s, "runs/id/values/hash"))
	}
}

func put(t testing.TB, s *Store, key string) error {
	return s.Put(t.Context(), key, strings.NewReader(key))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// endless is a body that calls read each time, and never ends.
type endless struct {
	io.Seeker
	read func()
}

func (e endless) Read(p []byte) (int, error) {
	e.read()
	return len(p), nil
}

func TestAStopEndsALongPut(t *testing.T) {
	s := New(t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	if err := s.Put(ctx, "key", endless{read: stop}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(s.dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

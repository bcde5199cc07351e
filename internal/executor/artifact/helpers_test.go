package artifact

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
)

var (
	testTask    = &model.Task{Run: "run", Node: 3, Attempt: 1}
	testSecrets = secret.Static{"s": {"user": "ada\n", "password": "hunter2\n"}}
)

func ref(key string) *model.KeyRef { return &model.KeyRef{Name: "s", Key: key} }

// files maps a path to its content, "-> target" for a link, or "/" for an
// empty folder. A lone file has the path ".".
type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) write(t testing.TB) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "out")
	for name, content := range f {
		name = filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, name))
		} else if content == "/" {
			must(t, os.MkdirAll(name, 0o755))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return root
}

func (f files) check(t *testing.T, root string) {
	t.Helper()
	got := files{}
	must(t, filepath.WalkDir(root, func(full string, entry fs.DirEntry, err error) error {
		must(t, err)
		name, _ := filepath.Rel(root, full)
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if target, err := os.Readlink(full); err == nil {
			got[name] = "-> " + target
		} else if content, err := os.ReadFile(full); err == nil {
			got[name] = string(content)
		} else if entries, _ := os.ReadDir(full); len(entries) == 0 {
			got[name] = "/"
		}
		return nil
	}))
	if diff := cmp.Diff(f, got); diff != "" {
		t.Error(diff)
	}
}

type rig struct {
	*testing.T
	mover   *Mover
	secrets secret.Source
}

func newRig(t *testing.T) rig {
	return rig{t, New(Config{Blobs: folder.New(t.TempDir()), TempDir: t.TempDir()}), testSecrets}
}

func (r rig) save(a model.Artifact, content files) model.Artifact {
	r.Helper()
	saved, err := r.mover.Save(r.Context(), testTask, a, r.secrets, content.write(r))
	must(r, err)
	return saved
}

// fetch checks that a is want, and returns where it was put.
func (r rig) fetch(a model.Artifact, want files) string {
	r.Helper()
	dest := filepath.Join(r.TempDir(), "new", "in")
	must(r, r.mover.Fetch(r.Context(), a, r.secrets, dest))
	want.check(r.T, dest)
	if beside, _ := os.ReadDir(filepath.Dir(dest)); len(beside) != 1 {
		r.Errorf("left behind: %v", beside)
	}
	return dest
}

// refuse checks that fetching a fails with text, and leaves nothing. Only "not found" is ErrNotFound.
func (r rig) refuse(a model.Artifact, text string) {
	r.Helper()
	dir := r.TempDir()
	err := r.mover.Fetch(r.Context(), a, r.secrets, filepath.Join(dir, "in"))
	checkError(r.T, err, text)
	if errors.Is(err, ErrNotFound) != (text == "not found") {
		r.Errorf("%v: being ErrNotFound is %t", err, errors.Is(err, ErrNotFound))
	}
	files{".": "/"}.check(r.T, dir)
}

func (r rig) missing(a model.Artifact) {
	r.Helper()
	r.refuse(a, "not found")
}

func checkError(t *testing.T, err error, text string) {
	t.Helper()
	if said := fmt.Sprint(err); err == nil || !strings.Contains(said, text) || strings.Contains(said, "hunter2") {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func with(a model.Artifact, subPath string) model.Artifact {
	a.SubPath = subPath
	return a
}

func raw(content string, archive model.Archive) model.Artifact {
	return model.Artifact{Location: &model.Location{Raw: &content}, Archive: archive}
}

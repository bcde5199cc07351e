package artifact

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
)

var archives = []model.Archive{"", model.ArchiveZip, model.ArchiveNone}

func TestRoundTrip(t *testing.T) {
	for _, archive := range archives {
		r := newRig(t)
		for _, content := range []files{
			{".": "one file"},
			{".": ""},
			{".": "/"},
			{"only/child": "not lifted"},
			{"a": "1", "sub/é b": "2", "empty": "/", "near": "-> sub", "far": "-> /usr/bin/python3"},
		} {
			a := model.Artifact{Name: "../x", Path: "/tmp/out/", Archive: archive}
			saved := r.save(a, content)
			r.fetch(saved, content)
			if keys, _ := r.mover.config.Blobs.List(t.Context(), testTask.BlobPrefix()); !slices.Equal(keys, SaveReach(testTask, a).Keys) {
				t.Errorf("stored %q, but may write %q", keys, SaveReach(testTask, a))
			}
		}
	}
}

func TestSubPath(t *testing.T) {
	for _, archive := range archives {
		r := newRig(t)
		outside := files{".": "private"}.write(t)
		saved := r.save(model.Artifact{Name: "a", Archive: archive}, files{"d/f": "1", "link": "-> d/f", "out": "-> " + outside})
		r.fetch(with(saved, "d"), files{"f": "1"})
		r.fetch(with(saved, "/d/f"), files{".": "1"})
		r.fetch(with(saved, "link"), files{".": "1"})
		r.refuse(with(saved, "out"), "leads out")
		r.refuse(with(saved, "../x"), "leads out")
		r.missing(with(saved, "d/f/g"))
	}
}

func TestMissing(t *testing.T) {
	r := newRig(t)
	r.missing(model.Artifact{})
	r.refuse(model.Artifact{Location: &model.Location{Blob: &model.BlobLocation{Key: "no/such"}}}, "is missing")
	if _, err := r.mover.Save(t.Context(), testTask, model.Artifact{Name: "a"}, nil, filepath.Join(t.TempDir(), "no/such")); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestSaveRefuses(t *testing.T) {
	dir := files{"f": "1", "out": "-> " + files{".": "private"}.write(t)}.write(t)
	for text, c := range map[string]struct {
		a    model.Artifact
		name string
	}{
		"leads out":        {model.Artifact{Name: "a"}, "out"},
		"compressionLevel": {model.Artifact{Name: "a", CompressionLevel: new(12)}, "f"},
		"use s3, http":     {raw("", ""), "f"},
		"relative path":    {shared("../runs/x", ""), "f"},
	} {
		_, err := newRig(t).mover.Save(t.Context(), testTask, c.a, nil, filepath.Join(dir, c.name))
		checkError(t, err, text)
	}
}

func TestCompressionLevel(t *testing.T) {
	r, content := newRig(t), files{".": strings.Repeat("a", 100_000)}
	stored := r.save(model.Artifact{Name: "a", CompressionLevel: new(0)}, content).Location.Blob.Size
	packed := r.save(model.Artifact{Name: "b"}, content).Location.Blob.Size
	if stored < 100_000 || packed > 2000 {
		t.Errorf("level 0 gave %d bytes, and the default %d", stored, packed)
	}
}

func TestModes(t *testing.T) {
	r, content := newRig(t), files{"run": "x", "out": "-> " + files{".": "private"}.write(t)}
	source := content.write(t)
	must(t, os.Chmod(filepath.Join(source, "run"), 0o751))
	must(t, os.Chmod(filepath.Join(source, "out"), 0o600))
	saved, err := r.mover.Save(t.Context(), testTask, model.Artifact{Name: "a"}, nil, source)
	must(t, err)
	check := func(name string, want fs.FileMode) {
		t.Helper()
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v, want %v", name, info.Mode(), err, want)
		}
	}
	saved.Mode = new(uint32(0o770))
	dest := r.fetch(saved, content)
	check(dest, 0o770)
	check(dest+"/run", 0o751)
	saved.RecurseMode = true
	dest = r.fetch(saved, content)
	check(dest+"/run", 0o770)
	check(dest+"/out", 0o600)
}

func TestFetchMergesIntoAFolder(t *testing.T) {
	r, outside := newRig(t), files{".": "/"}.write(t)
	dest := files{"kept": "1", "d/old": "2", "d/both": "old", "link": "-> " + outside}.write(t)
	must(t, r.mover.Fetch(t.Context(), r.save(model.Artifact{Name: "a"}, files{"d/both": "new", "link/f": "3"}), nil, dest))
	files{"kept": "1", "d/old": "2", "d/both": "new", "link/f": "3"}.check(t, dest)
	files{".": "/"}.check(t, outside)
	checkError(t, r.mover.Fetch(t.Context(), raw("x", ""), nil, dest), "is a folder")
}

func shared(key string, archive model.Archive) model.Artifact {
	return model.Artifact{Name: "a", Archive: archive, Location: &model.Location{S3: &model.S3Location{Key: key}}}
}

func TestSharedKeysBehaveAsInS3(t *testing.T) {
	r := newRig(t)
	r.save(shared("job/parts", model.ArchiveNone), files{"0.json": "0", "d/1.json": "1"})
	r.save(shared("job/results/0.json", model.ArchiveNone), files{".": "a"})
	r.save(shared("job/results/more", model.ArchiveNone), files{"1.json": "b"})
	r.save(shared("/job/all.tgz", ""), files{"x": "1", "y": "2"})
	for _, c := range []struct {
		a    model.Artifact
		want files
	}{
		{shared("job/parts/", model.ArchiveNone), files{"0.json": "0", "d/1.json": "1"}},
		{shared("job/parts/d/1.json", ""), files{".": "1"}},
		{with(shared("job/parts", ""), "d"), files{"1.json": "1"}},
		{shared("job/results", ""), files{"0.json": "a", "more/1.json": "b"}},
		{with(shared("job/results", ""), "more/1.json"), files{".": "b"}},
		{with(shared("job/all.tgz", ""), "y"), files{".": "2"}},
	} {
		r.fetch(c.a, c.want)
		r.withOnlyFetchKeys(c.a).fetch(c.a, c.want)
	}
	r.missing(shared("job/parts/9.json", ""))
	r.missing(shared("job/res", ""))
}

// withOnlyFetchKeys returns a rig whose store holds what a runner would be let to read.
func (r rig) withOnlyFetchKeys(a model.Artifact) rig {
	all, few := r.mover.config.Blobs, folder.New(r.TempDir())
	keys, err := FetchReach(a).List(r.Context(), all)
	must(r, err)
	for _, key := range keys {
		if body, err := all.Get(r.Context(), key); err == nil {
			content, err := io.ReadAll(body)
			must(r, errors.Join(err, body.Close(), few.Put(r.Context(), key, strings.NewReader(string(content)))))
		}
	}
	return rig{r.T, New(Config{Blobs: few}), nil}
}

func TestNewerBundleIsRefused(t *testing.T) {
	r := newRig(t)
	var bundle strings.Builder
	must(t, tree{files{"a": "1"}.write(t), "d"}.writeTar(t.Context(), &bundle, 0, bundleMark+"2"))
	must(t, r.mover.config.Blobs.Put(t.Context(), "shared/k", strings.NewReader(bundle.String())))
	r.refuse(shared("k", ""), "upgrade")
}

func TestMemoryDoesNotGrowWithSize(t *testing.T) {
	const size = 24 << 20
	source := filepath.Join(t.TempDir(), "noise")
	must(t, writeFile(source, io.LimitReader(rand.NewChaCha8([32]byte{}), size)))
	for _, archive := range archives {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mover := newRig(t).mover
		saved, err := mover.Save(t.Context(), testTask, model.Artifact{Name: "a", Archive: archive}, nil, source)
		must(t, err)
		saved.Archive = archive // if empty, the tar has to be recognized by its start
		must(t, mover.Fetch(t.Context(), saved, nil, source+".copy"))
		runtime.ReadMemStats(&after)

		if info, err := os.Stat(source + ".copy"); err != nil || info.Size() != size {
			t.Fatal(info, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 {
			t.Errorf("archive %q: %d bytes allocated", archive, allocated)
		}
	}
}

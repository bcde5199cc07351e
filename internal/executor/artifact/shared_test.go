package artifact

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

func TestFoldersUnderOneKeyMerge(t *testing.T) {
	r, results := newRig(t), shared("results", model.ArchiveNone)
	r.save(results, files{"a": "1", "d/both": "old", "empty": "/", "link": "-> d/both"})
	r.save(results, files{"b": "2", "d/both": "new"})
	r.save(shared("results/d/more", model.ArchiveNone), files{".": "3"})
	want := files{"a": "1", "b": "2", "d/both": "new", "d/more": "3", "empty": "/", "link": "-> d/both"}
	r.fetch(results, want)
	r.withOnlyFetchKeys(results).fetch(results, want)
	r.fetch(with(results, "link"), files{".": "new"})
	r.fetch(shared("results/empty", ""), files{".": "/"})

	keys, err := r.mover.config.Blobs.List(t.Context(), "shared/")
	must(t, err)
	for _, key := range keys {
		if !SaveReach(testTask, results).Includes(key) {
			t.Errorf("a runner could not have written %s", key)
		}
	}
	// One file is read without the others.
	must(t, r.mover.config.Blobs.Put(t.Context(), sharedKey("results/b").object(), strings.NewReader("")))
	r.fetch(shared("results/a", ""), files{".": "1"})
	r.refuse(results, "damaged")
}

func TestAKeyIsWhatWasSavedLast(t *testing.T) {
	r := newRig(t)
	r.save(shared("k", ""), files{"packed": "1"})
	r.fetch(r.save(shared("k", model.ArchiveNone), files{"loose": "2"}), files{"loose": "2"})
	r.fetch(r.save(shared("k", model.ArchiveNone), files{".": "3"}), files{".": "3"})
}

func TestASharedFolderKeepsItsPermissions(t *testing.T) {
	r, content := newRig(t), files{"run": "x"}
	source := content.write(t)
	must(t, os.Chmod(filepath.Join(source, "run"), 0o751))
	saved, err := r.mover.Save(t.Context(), testTask, shared("k", model.ArchiveNone), nil, source)
	must(t, err)
	if info, err := os.Stat(filepath.Join(r.fetch(saved, content), "run")); err != nil || info.Mode().Perm() != 0o751 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

func TestWhatVersion1SavedUnderAKeyIsReadAndMergedInto(t *testing.T) {
	r, old := newRig(t), files{"kept": "1", "d/both": "old"}
	var bundle bytes.Buffer
	must(t, tree{old.write(t), "out"}.writeTar(t.Context(), &bundle, 0, bundleMark+"1"))
	must(t, r.mover.config.Blobs.Put(t.Context(), "shared/job/k", bytes.NewReader(bundle.Bytes())))
	must(t, r.mover.config.Blobs.Put(t.Context(), "shared/job/file", strings.NewReader("2")))
	r.fetch(shared("job/k", ""), old)
	r.fetch(shared("job/file", ""), files{".": "2"})

	r.save(shared("job/k", model.ArchiveNone), files{"added": "3", "d/both": "new"})
	for key, want := range map[string]files{
		"job":          {"file": "2", "k/kept": "1", "k/added": "3", "k/d/both": "new"},
		"job/k":        {"kept": "1", "added": "3", "d/both": "new"},
		"job/k/d":      {"both": "new"},
		"job/k/kept":   {".": "1"},
		"job/k/d/both": {".": "new"},
	} {
		r.withOnlyFetchKeys(shared(key, "")).fetch(shared(key, ""), want)
	}
}

func TestEveryFlipAndCutOfAnArtifactIsDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, archive := range archives {
		for _, a := range []model.Artifact{{Name: "a", Archive: archive}, shared("k", archive)} {
			for _, content := range []files{{".": strings.Repeat("line\n", 100)}, {"d/f": "1", "link": "-> d"}} {
				r := newRig(t)
				saved, blobs := r.save(a, content), r.mover.config.Blobs
				keys, err := SaveReach(testTask, a).List(t.Context(), blobs)
				must(t, err)
				for _, key := range keys {
					whole, err := codec.Get(t.Context(), blobs, key)
					must(t, err)
					flipped := slices.Clone(whole)
					flipped[random.IntN(len(whole))] ^= 1 << random.IntN(8)
					for _, damaged := range [][]byte{flipped, whole[:random.IntN(len(whole))], whole[:len(whole)-1], nil} {
						must(t, blobs.Put(t.Context(), key, bytes.NewReader(damaged)))
						r.refuse(saved, "damaged")
					}
					must(t, blobs.Put(t.Context(), key, bytes.NewReader(whole)))
				}
				r.fetch(saved, content)
			}
		}
	}
}

func TestExport(t *testing.T) {
	r := newRig(t)
	for _, content := range []files{{".": "a file"}, {"a": "1", "b": "2"}} {
		file, err := r.mover.Export(t.Context(), r.save(shared("k", model.ArchiveNone), content))
		must(t, err)
		body, err := contentOf(file)
		must(t, err)
		dest := filepath.Join(t.TempDir(), "dest")
		must(t, errors.Join(receiveBlob(t.Context(), body, model.ArchiveNone, dest), file.Close()))
		content.check(t, dest)
	}
}

func TestASecretUnderAKeyIsSealed(t *testing.T) {
	r := newRig(t)
	r.mover.config.Key = KeyUnder(codec.KeyOf([]byte("the home's")))
	r.secrets = secret.NewMasker(testSecrets, "hunter2")
	content := files{"d/login": "ada:hunter2", "link": "-> d/login"}
	r.fetch(r.save(shared("folder", model.ArchiveNone), content), content)
	r.fetch(shared("folder/d/login", model.ArchiveNone), files{".": "ada:hunter2"})
	packed := shared("packed", model.ArchiveTar)
	packed.CompressionLevel = new(0)
	r.fetch(r.save(packed, content), content)

	keys, err := r.mover.config.Blobs.List(t.Context(), sharedKey("").stem())
	must(t, err)
	if len(keys) == 0 {
		t.Fatal("nothing is stored")
	}
	for _, key := range keys {
		body, err := r.mover.config.Blobs.Get(t.Context(), key)
		must(t, err)
		stored, err := io.ReadAll(body)
		must(t, errors.Join(err, body.Close()))
		if bytes.Contains(stored, []byte("hunter2")) {
			t.Errorf("%s has the secret in the clear", key)
		}
	}
	r.mover.config.Key = KeyUnder(codec.KeyOf([]byte("another's")))
	r.refuse(packed, "another key")
}

package laptop

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// keyVariable names a file for the key, so that it can be kept apart from what it seals.
const keyVariable = "STILE_KEY_FILE"

// keyFile is the record.KeySource of a laptop: the path of a file with some random text.
type keyFile string

func keyFileOf(dir string, environ []string) keyFile {
	for _, variable := range slices.Backward(environ) {
		if path, ok := strings.CutPrefix(variable, keyVariable+"="); ok && path != "" {
			return keyFile(path)
		}
	}
	return keyFile(filepath.Join(dir, "key"))
}

func (f keyFile) Remedy() string {
	return fmt.Sprintf("put the state folder's own key at %s, or name its file in %s; "+
		"if it is lost, so are the stored runs: set STILE_HOME to a new folder", string(f), keyVariable)
}

func (f keyFile) Read(_ context.Context, mayCreate bool) ([]byte, error) {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) && mayCreate {
		if err := f.create(); err != nil {
			return nil, err
		}
		text, err = os.ReadFile(string(f))
	}
	return bytes.TrimSpace(text), err
}

// create puts a whole key on disk before anything is sealed with it. Of two processes, the first wins.
func (f keyFile) create() error {
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), string(f)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

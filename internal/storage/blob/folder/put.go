package folder

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// partial starts the name of a file that is being written. It lies beside its
// blob, so that DeleteAll also removes what a crash has left.
const partial = ".stile-partial-"

// stretchBytes is how much is written between two looks at the context.
const stretchBytes = 8 << 20

// Put implements blob.Store. It stores what is left to read of body.
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	if err := errors.Join(ctx.Err(), checkKey(key)); err != nil {
		return err
	}
	return s.explain("store", key, s.put(ctx, key, body))
}

func (s *Store) put(ctx context.Context, key string, body io.Reader) error {
	root, err := s.create()
	if err != nil {
		return err
	}
	defer root.Close()
	if err := makeRoom(root, key); err != nil {
		return err
	}

	draft := path.Join(path.Dir(key), partial+rand.Text())
	if err = writeFile(ctx, root, draft, body); err == nil {
		err = root.Rename(draft, key)
	}
	if err != nil {
		_ = root.Remove(draft)
		return err
	}
	// Any folder on the way may be new, even if another Put made it.
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if err := syncAndClose(root.Open(dir)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) create() (*os.Root, error) {
	if root, err := os.OpenRoot(s.dir); !errors.Is(err, fs.ErrNotExist) {
		return root, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if err := syncAndClose(os.Open(filepath.Join(s.dir, ".."))); err != nil {
		return nil, err
	}
	return os.OpenRoot(s.dir)
}

// makeRoom makes the folders that lead to key, and sees that none is in its place.
func makeRoom(root *os.Root, key string) error {
	for i, c := range key {
		if c != '/' {
			continue
		}
		dir := key[:i]
		if err := root.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
			if err != nil {
				return err
			}
		} else if info, err := root.Lstat(dir); err == nil && info.Mode().IsRegular() {
			return fmt.Errorf("%q is a blob, so it cannot also be a prefix of other keys", dir)
		}
	}
	if info, err := root.Lstat(key); err == nil && info.IsDir() {
		return removeEmpty(root, key)
	}
	return nil
}

// removeEmpty removes a tree of folders that DeleteAll has emptied.
func removeEmpty(root *os.Root, top string) error {
	var dirs []string
	err := fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			return fmt.Errorf("it is a prefix of %q, so it cannot also be a blob", name)
		}
		dirs = append(dirs, name)
		return err
	})
	for _, dir := range slices.Backward(dirs) {
		if err == nil {
			err = root.Remove(dir)
		}
	}
	return err
}

func writeFile(ctx context.Context, root *os.Root, name string, body io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		_, err = io.CopyN(file, body, stretchBytes)
		err = cmp.Or(err, ctx.Err())
	}
	if !errors.Is(err, io.EOF) {
		file.Close()
		return err
	}
	return syncAndClose(file, nil)
}

// syncAndClose takes the results of a call that opens a file.
func syncAndClose(file *os.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

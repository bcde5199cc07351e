// Package folder keeps blobs as files in a folder, each at the path that is its key.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/stile-workflows/stile/internal/storage/blob"
)

// Store is a blob.Store in a folder. Neither a key nor a link leads out of it.
// Unlike in S3, a key cannot be both a blob and a prefix of other keys.
type Store struct {
	dir string
}

var _ blob.Store = (*Store)(nil)

// New returns the store in dir, which the first Put creates for the user alone.
func New(dir string) *Store { return &Store{dir: dir} }

// Get implements blob.Store.
func (s *Store) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := errors.Join(ctx.Err(), checkKey(key)); err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(s.dir, key)
	if isAbsent(err) {
		return nil, fmt.Errorf("%w: %q", blob.ErrNotFound, key)
	}
	if err != nil {
		return nil, s.explain("read", key, err)
	}
	info, err := file.Stat()
	if err == nil && !info.IsDir() {
		return file, nil
	}
	file.Close()
	if err != nil {
		return nil, s.explain("read", key, err)
	}
	return nil, fmt.Errorf("%w: %q", blob.ErrNotFound, key)
}

// List implements blob.Store.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	var found []string
	err := s.under(ctx, prefix, func(root *os.Root, dir string) error {
		return fs.WalkDir(root.FS(), dir, func(key string, entry fs.DirEntry, err error) error {
			if isAbsent(err) {
				return nil // It was deleted meanwhile.
			}
			if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), partial) {
				found = append(found, key)
			}
			return err
		})
	})
	if err != nil {
		return nil, s.explain("list", prefix, err)
	}
	slices.Sort(found)
	return found, nil
}

// DeleteAll implements blob.Store.
func (s *Store) DeleteAll(ctx context.Context, prefix string) error {
	return s.explain("delete", prefix, s.under(ctx, prefix, (*os.Root).RemoveAll))
}

// under calls visit with the folder that a prefix names, if there is one.
func (s *Store) under(ctx context.Context, prefix string, visit func(root *os.Root, dir string) error) error {
	if err := errors.Join(ctx.Err(), blob.CheckPrefix(prefix)); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.dir)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()

	dir := strings.TrimSuffix(prefix, "/")
	info, err := root.Lstat(dir)
	switch {
	case isAbsent(err), err == nil && !info.IsDir():
		return nil
	case err != nil:
		return err
	}
	return visit(root, dir)
}

func checkKey(key string) error {
	if strings.Contains("/"+key, "/"+partial) {
		return fmt.Errorf("%q is not a valid blob key: names that start with %s are reserved", key, partial)
	}
	return blob.CheckKey(key)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s *Store) explain(action, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q in %s: %w", action, key, s.dir, err)
}

package folder

import (
	"errors"
	"io/fs"
	"os"
)

// Create starts a blob that readers see as it grows. Unlike Put, it does not wait for the disk.
func (s *Store) Create(key string) (*os.File, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	root, err := s.create()
	if err != nil {
		return nil, s.explain("store", key, err)
	}
	defer root.Close()
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	file, err := root.OpenFile(key, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeRoom(root, key); err == nil {
			file, err = root.OpenFile(key, flags, 0o600)
		}
	}
	return file, s.explain("store", key, err)
}

// Remove removes a blob, or a folder that has none in it. A failure only wastes space.
func (s *Store) Remove(key string) {
	if root, err := os.OpenRoot(s.dir); err == nil {
		_ = root.Remove(key)
		_ = root.Close()
	}
}

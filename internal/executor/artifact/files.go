package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	fileMode   = 0o644
	folderMode = 0o755
)

// stageFor makes a scratch folder from which a rename reaches hostPath.
func stageFor(hostPath string) (string, error) {
	dir := hostPath
	if !isFolder(dir) {
		dir = filepath.Dir(hostPath)
		if err := os.MkdirAll(dir, folderMode); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(dir, ".stile-")
}

// isFolder is false for a link to a folder.
func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// resolve returns the real path of name in root, following only links that stay in root.
func resolve(root, name string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", missing(err, name)
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return "", missing(err, name)
	}
	if relative, err := filepath.Rel(root, resolved); err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%q is a symbolic link that leads out of its folder: use the file itself, or a copy", name)
	}
	return resolved, nil
}

func missing(err error, name string) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%q: %w", name, ErrNotFound)
	}
	return err
}

// merge moves from to to. Folders are joined, anything else is replaced, and no link is followed.
func merge(from, to string) error {
	if !isFolder(to) {
		if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Rename(from, to)
	}
	if !isFolder(from) {
		return fmt.Errorf("cannot put a file at %s, which is a folder: give a path that ends in the file's name", to)
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// setMode changes a folder after its content, which the mode may put out of reach.
func setMode(name string, mode fs.FileMode, recurse bool) error {
	if !recurse {
		return os.Chmod(name, mode)
	}
	var names []string
	err := filepath.WalkDir(name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			names = append(names, name)
		}
		return err
	})
	for _, name := range slices.Backward(names) {
		err = errors.Join(err, os.Chmod(name, mode))
	}
	return err
}

// writeFile creates a file that must not exist.
func writeFile(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	return fill(file, content, fileMode)
}

// fill writes and closes a file. Its mode does not depend on the umask.
func fill(file *os.File, content io.Reader, mode fs.FileMode) error {
	_, err := io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// gather builds the folder dest from the objects under a prefix, which get downloads.
func gather(dest, prefix string, keys []string, get func(key, dest string) error) error {
	if err := os.MkdirAll(dest, folderMode); err != nil {
		return err
	}
	return unpackInto(dest, func(u *unpacker) error {
		for _, key := range keys {
			err := u.adopt(strings.TrimPrefix(key, prefix), func(scratch string) error { return get(key, scratch) })
			if err != nil {
				return fmt.Errorf("the object %q: %w", key, err)
			}
		}
		return nil
	})
}

package pod

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// scratch hands out an attempt's folders. Each is made only when it is asked
// for, right under the run's folder, since a quick step is mostly such calls.
type scratch struct {
	runDir string
	// tag has the folders removed if this process dies.
	tag  string
	made []string
}

// folder returns a new, empty folder.
func (s *scratch) folder(purpose string) (string, error) {
	dir, err := os.MkdirTemp(s.runDir, purpose+"-"+s.tag+"-")
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(s.runDir, 0o700); err == nil {
			dir, err = os.MkdirTemp(s.runDir, purpose+"-"+s.tag+"-")
		}
	}
	if err == nil {
		s.made = append(s.made, dir)
	}
	return dir, err
}

// remove leaves what it cannot remove for ReleaseRun to report.
func (s *scratch) remove() {
	for _, dir := range s.made {
		_ = removeTree(dir)
	}
}

// removeTree also removes folders that a step made read-only, as Go's module cache is.
func removeTree(dir string) error {
	if syscall.Rmdir(dir) == nil || os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// writeFile makes the folders on the way too. The umask does not narrow mode,
// since a container may run as another user.
func writeFile(path, content string, mode fs.FileMode) error {
	if err := makeFolders(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// makeFolders is os.MkdirAll, whatever the umask. It leaves alone what is there already.
func makeFolders(dir string, mode fs.FileMode) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(filepath.Dir(dir), mode); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, mode)
}

// isName reports whether name can only mean an entry of the folder that it is joined to.
func isName(name string) bool {
	return filepath.IsLocal(name) && name != "." && name == filepath.Base(name)
}

package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// room is the scratch space of one attempt. Lambda keeps both files and
// processes between invocations, and files even after a crash.
type room struct {
	// root is emptied before and after. It holds the others.
	root             string
	work, home, temp string
}

// leftovers is first called before any step has run.
var leftovers = sync.OnceValue(watchOrphans)

// onLambda is false under an emulator, where others use the temporary folder and the machine too.
func onLambda() bool { return os.Getenv("AWS_LAMBDA_INITIALIZATION_TYPE") != "" }

func enterRoom() (*room, error) {
	root := os.TempDir()
	if !onLambda() {
		root = filepath.Join(root, "stile-runner")
	}
	r := &room{root: root, work: filepath.Join(root, ".work"), home: filepath.Join(root, ".home"), temp: filepath.Join(root, ".temp")}
	return r, errors.Join(r.clear(), os.MkdirAll(r.home, 0o700), os.MkdirAll(r.temp, 0o700))
}

// environ returns the function's variables, less those of stile and of the Lambda runtime.
func (r *room) environ() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"STILE_", "AWS_LAMBDA_", "LAMBDA_", "_"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(kept, "HOME="+r.home, "TMPDIR="+r.temp)
}

func (r *room) clear() error {
	leftovers().kill()
	entries, err := os.ReadDir(r.root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		path := filepath.Join(r.root, entry.Name())
		if os.RemoveAll(path) != nil {
			unlock(path)
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// unlock makes writable the folders that a step made read-only.
func unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

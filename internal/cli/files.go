package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/dryrun/tester"
)

const (
	standardInput = "-"
	// maxReadBytes is beyond the compiler's limit on a file, and ends an endless input.
	maxReadBytes = 64 << 20
)

var workflowExtensions = []string{"yaml", "yml", "json"}

// readFile reads a file that the user named.
func readFile(path string) (model.File, error) {
	name, source := "<stdin>", os.Stdin
	if path != standardInput {
		file, err := os.Open(path)
		if err != nil {
			return model.File{}, unreadable(path, err)
		}
		defer file.Close()
		name, source = path, file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxReadBytes))
	if err != nil {
		return model.File{}, unreadable(name, err)
	}
	return model.File{Name: name, Data: data}, nil
}

func unreadable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return refuse("cannot read %s: %v", path, err)
}

// findFiles is findFilesLike for YAML and JSON files other than tests.
func findFiles(root string) ([]string, error) {
	return findFilesLike(root, func(path string) bool {
		extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
		return slices.Contains(workflowExtensions, extension) && !tester.IsTestFile(path)
	})
}

// findFilesLike returns a path that is not a folder as it is. Of a folder it returns
// the wanted files at any depth, in order, less hidden files and folders.
func findFilesLike(root string, wanted func(path string) bool) ([]string, error) {
	if root == standardInput {
		return []string{root}, nil
	}
	if info, err := os.Stat(root); err != nil {
		return nil, unreadable(root, err)
	} else if !info.IsDir() {
		return []string{root}, nil
	}
	var paths []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return unreadable(filepath.Join(root, path), err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && wanted(path):
			paths = append(paths, filepath.Join(root, path))
		}
		return nil
	})
	return paths, err
}

// readFiles reads the named files, and those in the named folders.
func readFiles(roots []string) ([]model.File, error) {
	var files []model.File
	for _, root := range roots {
		paths, err := findFiles(root)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			file, err := readFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

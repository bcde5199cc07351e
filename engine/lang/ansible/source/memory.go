package source

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// Bounds on what InMemory is given, in which each step of a path makes a folder.
const (
	maxPathBytes = 4096
	maxPaths     = 250_000
)

const defaultMode = 0o644

// memory is a file system. Unlike fstest.MapFS, it finds that a path is absent without a search.
type memory map[string]*entry

// InMemory returns a file system with only these files and folders, whose paths start from dir.
// modes gives the permissions of files, by their names.
func InMemory(dir string, files []model.File, folders []string, modes map[string]uint32) (fs.FS, error) {
	m, dir := memory{".": {name: ".", mode: fs.ModeDir}}, path.Join("/", dir)
	for _, file := range files {
		if err := m.add(inFS(Join(dir, file.Name)), entry{data: file.Data, mode: fs.FileMode(cmp.Or(modes[file.Name], defaultMode)).Perm()}); err != nil {
			return nil, err
		}
	}
	for _, folder := range folders {
		if err := m.add(inFS(Join(dir, folder)), entry{mode: fs.ModeDir}); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m memory) add(name string, e entry) error {
	switch old := m[name]; {
	case old != nil && old.IsDir() && e.IsDir():
		return nil
	case old != nil:
		return fmt.Errorf("the playbook has /%s twice, or as both a file and a folder", name)
	case len(name) > maxPathBytes:
		return fmt.Errorf("the path /%.80s... is longer than the limit of %d bytes", name, maxPathBytes)
	case len(m) > maxPaths:
		return fmt.Errorf("the playbook has more than the limit of %d files and folders", maxPaths)
	}
	dir := path.Dir(name)
	if err := m.add(dir, entry{mode: fs.ModeDir}); err != nil {
		return err
	}
	e.name = path.Base(name)
	m[name], m[dir].entries = &e, append(m[dir].entries, fs.FileInfoToDirEntry(&e))
	return nil
}

// Open implements fs.FS.
func (m memory) Open(name string) (fs.File, error) {
	e := m[name]
	if e == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return &opened{e, bytes.NewReader(e.data)}, nil
}

// ReadDir implements fs.ReadDirFS.
func (m memory) ReadDir(name string) ([]fs.DirEntry, error) {
	e := m[name]
	if e == nil || !e.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrNotExist}
	}
	return slices.SortedFunc(slices.Values(e.entries), func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) }), nil
}

// entry is a file or a folder, and its own fs.FileInfo.
type entry struct {
	name    string
	mode    fs.FileMode
	data    []byte
	entries []fs.DirEntry
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Size() int64        { return int64(len(e.data)) }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) ModTime() time.Time { return time.Time{} }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) Sys() any           { return nil }

type opened struct {
	entry  *entry
	reader *bytes.Reader
}

func (o *opened) Stat() (fs.FileInfo, error) { return o.entry, nil }
func (o *opened) Close() error               { return nil }

func (o *opened) Read(p []byte) (int, error) {
	if o.entry.IsDir() {
		return 0, fmt.Errorf("%s is a folder", o.entry.name)
	}
	return o.reader.Read(p)
}

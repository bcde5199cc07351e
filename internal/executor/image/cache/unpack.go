package cache

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

const (
	folderMode = 0o755
	// An entry .wh.NAME removes NAME of the layers below, and opaque all that they have in its folder.
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

// unpackFile applies a layer to a root. Registries often give a layer the wrong media type, so its bytes decide.
func unpackFile(ctx context.Context, name, root string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	packed := bufio.NewReaderSize(file, 1<<20)
	var archive io.Reader = packed
	switch magic, _ := packed.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if archive, err = gzip.NewReader(packed); err != nil {
			return err
		}
	case string(magic) == "\x28\xb5\x2f\xfd":
		decoder, err := zstd.NewReader(packed)
		if err != nil {
			return err
		}
		defer decoder.Close()
		archive = decoder
	}
	u := &unpacker{view: &rootfs.View{Root: root}, folders: map[string]string{}, written: map[string]bool{}}
	return u.unpack(ctx, tar.NewReader(archive))
}

// unpacker follows the links among an entry's folders as a container would, so that
// none leads out of the root. It never follows the entry itself.
type unpacker struct {
	view *rootfs.View
	// folders remembers where the image's folders are on the host, until something is removed.
	folders map[string]string
	// written has the host's paths of this layer's entries and of their folders, which its whiteouts spare.
	written map[string]bool
}

func (u *unpacker) unpack(ctx context.Context, archive *tar.Reader) error {
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := u.apply(header, archive); err != nil {
			return fmt.Errorf("the entry %q: %w", header.Name, err)
		}
	}
	return ctx.Err()
}

func (u *unpacker) apply(header *tar.Header, content io.Reader) error {
	target, err := u.locate(header.Name)
	if err != nil || target == u.view.Root || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	dir, base := filepath.Dir(target), filepath.Base(target)
	hidden, hides := strings.CutPrefix(base, whiteout)
	switch {
	case base == opaque:
		return u.hideEntries(dir)
	case hides && (hidden == "" || hidden == "." || hidden == ".."):
		return errors.New("it hides no file")
	case hides:
		return u.hide(filepath.Join(dir, hidden))
	}
	if err := u.makeFolder(dir); err != nil {
		return err
	}
	u.written[target] = true
	if old, err := os.Lstat(target); err == nil && (!old.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := u.remove(target); err != nil {
			return err
		}
	}
	return u.create(target, header, content)
}

// locate returns the host's path for an entry's name.
func (u *unpacker) locate(name string) (string, error) {
	name = path.Clean("./" + name)
	if !filepath.IsLocal(name) {
		return "", errors.New("it leads out of the image")
	}
	dir, known := u.folders[path.Dir(name)]
	if !known {
		var err error
		if dir, err = u.view.Locate(path.Dir(name)); err != nil {
			return "", err
		}
		u.folders[path.Dir(name)] = dir
	}
	return filepath.Join(dir, path.Base(name)), nil
}

// makeFolder is for folders that have no entry of their own.
func (u *unpacker) makeFolder(dir string) error {
	if dir == u.view.Root || u.written[dir] {
		return nil
	}
	if err := u.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	u.written[dir] = true
	if err := os.Mkdir(dir, folderMode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, folderMode)
}

func (u *unpacker) create(target string, header *tar.Header, content io.Reader) error {
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		err = os.Mkdir(target, folderMode)
		if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	case tar.TypeReg, tar.TypeGNUSparse:
		err = rootfs.CreateFile(target, content)
	case tar.TypeSymlink:
		clear(u.folders)
		err = os.Symlink(header.Linkname, target)
	case tar.TypeFifo:
		err = syscall.Mkfifo(target, 0o600)
	case tar.TypeLink:
		return u.link(header.Linkname, target)
	default: // a device, of which a container gets only those that the runtime makes
		return nil
	}
	if err != nil {
		return err
	}
	return rootfs.Attributes{Mode: header.FileInfo().Mode(), UID: header.Uid, GID: header.Gid, Time: header.ModTime}.Set(target)
}

func (u *unpacker) link(name, target string) error {
	source, err := u.locate(name)
	if err != nil {
		return err
	}
	// Some systems would follow a symbolic link, and link what it leads to.
	if text, err := os.Readlink(source); err == nil {
		clear(u.folders)
		return os.Symlink(text, target)
	}
	if err := os.Link(source, target); !rootfs.Missing(err) {
		return err
	}
	return fmt.Errorf("it is a link to %q, which the image does not have", name)
}

func (u *unpacker) remove(target string) error {
	clear(u.folders)
	if err := os.RemoveAll(target); !rootfs.Missing(err) {
		return err
	}
	return nil
}

// hide removes what the layers below have at a path.
func (u *unpacker) hide(target string) error {
	if u.written[target] {
		return u.hideEntries(target)
	}
	return u.remove(target)
}

func (u *unpacker) hideEntries(dir string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, u.hide(filepath.Join(dir, entry.Name())))
	}
	return err
}

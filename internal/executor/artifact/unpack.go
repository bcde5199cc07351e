package artifact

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
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"

	"github.com/stile-workflows/stile/engine/model"
)

const (
	// sniffBytes is enough of a gzipped tar to hold its first header.
	sniffBytes = 64 << 10
	// maxLinkBytes bounds the target of a symbolic link in a zip file.
	maxLinkBytes = 4096
)

// receive creates dest from a stream, which it unpacks as archive says.
func receive(ctx context.Context, body io.Reader, archive model.Archive, dest string) error {
	stream, head, err := sniff(ctx, body)
	if err != nil {
		return err
	}
	switch {
	case archive == model.ArchiveTar, archive == "" && isTarball(head):
		return extract(dest, func(u *unpacker) error { return u.untar(stream) })
	case archive == model.ArchiveZip:
		// A zip file's index is at its end, so it cannot be read as it arrives.
		spooled := dest + ".zip"
		defer os.Remove(spooled)
		if err := writeFile(spooled, stream); err != nil {
			return err
		}
		return extract(dest, func(u *unpacker) error { return u.unzip(ctx, spooled) })
	default:
		return writeFile(dest, stream)
	}
}

// sniff returns the start of body, and a reader of all of it.
func sniff(ctx context.Context, body io.Reader) (*bufio.Reader, []byte, error) {
	stream := bufio.NewReaderSize(stoppable{ctx, body}, sniffBytes)
	head, err := stream.Peek(sniffBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return stream, head, err
}

func isTarball(head []byte) bool {
	plain, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	_, err = tar.NewReader(plain).Next()
	return err == nil
}

// extract creates dest from an archive. As in Argo, an archive of one file or
// folder becomes that, and any other a folder of its entries.
func extract(dest string, unpack func(*unpacker) error) error {
	dir := dest + ".unpacked"
	if err := os.Mkdir(dir, folderMode); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := unpackInto(dir, unpack); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) != 1 {
		return os.Rename(dir, dest)
	}
	if entries[0].Type() == fs.ModeSymlink {
		return fmt.Errorf("the archive holds only the symbolic link %q: archive the file itself", entries[0].Name())
	}
	return os.Rename(filepath.Join(dir, entries[0].Name()), dest)
}

// unpacker writes into one folder. os.Root keeps it there, whatever links it meets.
type unpacker struct{ root *os.Root }

func unpackInto(dir string, unpack func(*unpacker) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return unpack(&unpacker{root})
}

func (u *unpacker) untar(stream *bufio.Reader) error {
	var plain io.Reader = stream
	if magic, _ := stream.Peek(2); string(magic) == "\x1f\x8b" {
		inflated, err := gzip.NewReader(stream)
		if err != nil {
			return unreadable("tar", err)
		}
		// The padding that some programs leave after the end is not an error.
		plain = paddedGzip{inflated}
	}
	entries := tar.NewReader(plain)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // gzip checks its sum at the very end
			return err
		}
		if err != nil {
			return unreadable("tar", err)
		}
		if err := u.tarEntry(header, entries); err != nil {
			return fmt.Errorf("the archive's entry %q: %w", header.Name, err)
		}
	}
}

type paddedGzip struct{ io.Reader }

func (g paddedGzip) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if errors.Is(err, gzip.ErrHeader) {
		err = io.EOF
	}
	return n, err
}

func unreadable(format string, err error) error {
	return fmt.Errorf("cannot read it as a %s archive (with `archive: {none: {}}` it is left as it is): %w", format, err)
}

func (u *unpacker) tarEntry(header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return u.folder(header.Name, header.FileInfo().Mode())
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.file(header.Name, header.FileInfo().Mode(), header.ModTime, content)
	case tar.TypeSymlink:
		return u.create(header.Name, func(name string) error { return u.root.Symlink(header.Linkname, name) })
	case tar.TypeLink:
		return u.create(header.Name, func(name string) error { return u.root.Link(header.Linkname, name) })
	default:
		return nil // devices and pipes hold no data
	}
}

func (u *unpacker) unzip(ctx context.Context, file string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return unreadable("zip", err)
	}
	defer archive.Close()
	for _, entry := range archive.File {
		if err := u.zipEntry(ctx, entry); err != nil {
			return fmt.Errorf("the archive's entry %q: %w", entry.Name, err)
		}
	}
	return nil
}

func (u *unpacker) zipEntry(ctx context.Context, entry *zip.File) error {
	mode := entry.Mode()
	if mode.IsDir() {
		return u.folder(entry.Name, mode)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if mode.Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkBytes))
		if err != nil {
			return err
		}
		return u.create(entry.Name, func(name string) error { return u.root.Symlink(string(target), name) })
	}
	if mode.Perm() == 0 {
		mode = fileMode // its maker recorded none
	}
	return u.file(entry.Name, mode, entry.Modified, stoppable{ctx, content})
}

// folder stays open to its owner, who has yet to fill, move and remove it.
func (u *unpacker) folder(name string, mode fs.FileMode) error {
	name, err := localName(name)
	if err != nil {
		return err
	}
	if err := u.root.MkdirAll(name, folderMode); err != nil {
		return err
	}
	return u.root.Chmod(name, mode.Perm()|0o700)
}

func (u *unpacker) file(name string, mode fs.FileMode, modified time.Time, content io.Reader) error {
	return u.create(name, func(name string) error {
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		if err != nil {
			return err
		}
		if err := fill(file, content, mode.Perm()); err != nil {
			return err
		}
		return u.root.Chtimes(name, modified, modified)
	})
}

// create has add make an entry, in place of an earlier one of that name.
func (u *unpacker) create(name string, add func(name string) error) error {
	name, err := localName(name)
	if err != nil {
		return err
	}
	if err := u.root.MkdirAll(path.Dir(name), folderMode); err != nil {
		return err
	}
	if err := add(name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := u.root.Remove(name); err != nil {
		return err
	}
	return add(name)
}

// adopt has download make a file or a folder elsewhere, and moves it to name.
// A name that ends in a slash is S3's way to mark a folder.
func (u *unpacker) adopt(name string, download func(scratch string) error) error {
	if name == "" || strings.HasSuffix(name, "/") {
		return u.folder(name, folderMode)
	}
	return u.create(name, func(name string) error {
		parent, err := resolve(u.root.Name(), path.Dir(name))
		if err != nil {
			return err
		}
		scratch := u.root.Name() + ".part"
		defer os.RemoveAll(scratch)
		if err := download(scratch); err != nil {
			return err
		}
		return merge(scratch, filepath.Join(parent, path.Base(name)))
	})
}

// localName reads an absolute name as relative, as tar and Argo do, and refuses one that climbs out.
func localName(name string) (string, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(name) {
		return "", errors.New("its name leads out of the artifact")
	}
	return name, nil
}

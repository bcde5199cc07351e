package artifact

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
)

// tree is a file or a folder on the host, and its name in an archive.
type tree struct {
	hostPath string
	name     string
}

// member is a file, a folder or a symbolic link in a tree.
type member struct {
	fs.FileInfo
	hostPath string
	name     string // ends in a slash for a folder
	link     string
}

// walk follows no link, and passes over sockets, pipes and devices.
func (t tree) walk(ctx context.Context, visit func(member) error) error {
	return filepath.Walk(t.hostPath, func(hostPath string, info fs.FileInfo, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		relative, err := filepath.Rel(t.hostPath, hostPath)
		if err != nil {
			return err
		}
		m := member{FileInfo: info, hostPath: hostPath, name: path.Join(t.name, relative)}
		switch info.Mode().Type() {
		case 0:
		case fs.ModeDir:
			m.name += "/"
		case fs.ModeSymlink:
			if m.link, err = os.Readlink(hostPath); err != nil {
				return err
			}
		default:
			return nil
		}
		return visit(m)
	})
}

// copyTo writes a regular file's content, as long as it was when it was listed.
func (m member) copyTo(ctx context.Context, w io.Writer) error {
	if !m.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(m.hostPath)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(w, stoppable{ctx, file}, m.Size()); err != nil {
		return fmt.Errorf("archive %q: %w", m.name, err)
	}
	return nil
}

func (t tree) writeTar(ctx context.Context, w io.Writer, level int, comment string) error {
	compressed, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	compressed.Comment = comment
	archive := tar.NewWriter(compressed)
	err = t.walk(ctx, func(m member) error {
		header, err := tar.FileInfoHeader(m.FileInfo, m.link)
		if err != nil {
			return err
		}
		header.Name = m.name
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		return m.copyTo(ctx, archive)
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (t tree) writeZip(ctx context.Context, w io.Writer, level int) error {
	deflater, err := flate.NewWriter(nil, level)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		deflater.Reset(w)
		return deflater, nil
	})
	err = t.walk(ctx, func(m member) error {
		header, err := zip.FileInfoHeader(m.FileInfo)
		if err != nil {
			return err
		}
		header.Name, header.Method = m.name, zip.Deflate
		content, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if m.link != "" {
			_, err = io.WriteString(content, m.link)
			return err
		}
		return m.copyTo(ctx, content)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// spool returns a file that holds what write wrote. It has no name, so not even a crash leaves it behind.
func spool(dir string, write func(io.Writer) error) (*os.File, error) {
	file, err := os.CreateTemp(dir, "stile-artifact-")
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err = os.Remove(file.Name()); err == nil {
		err = write(buffered)
	}
	if err = errors.Join(err, buffered.Flush()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

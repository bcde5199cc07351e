// Package steplog captures what a step prints as a model.Log, and reads one back.
package steplog

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// Recorder gathers the streams of one attempt, in the order in which they are
// written and in bounded memory. It is safe for concurrent use.
type Recorder struct {
	dir, key string
	follow   func(model.Chunk)

	mu sync.Mutex
	// tail is the last model.MaxInlineLogBytes of the log, and size its length.
	tail []model.Chunk
	size int
	// spool has the whole log, once that has outgrown tail, unless err is set.
	spool *spool
	err   error
}

// NewRecorder returns a Recorder that spools a large log to a nameless file in
// dir, for the blob with a key. If follow is not nil it gets each chunk, one at a time.
func NewRecorder(dir, key string, follow func(model.Chunk)) *Recorder {
	return &Recorder{dir: dir, key: key, follow: follow}
}

// Stream returns the writer for a container's stdout or stderr. Writing never
// fails: a step is not to be broken by its log. Close it before Finish.
func (r *Recorder) Stream(container string, stderr bool) io.WriteCloser {
	if container == model.MainContainer {
		container = ""
	}
	return &stream{recorder: r, origin: model.Chunk{Container: container, Stderr: stderr}}
}

// Finish returns the log, or nil if nothing was printed. A large log is put in
// blobs. If that fails, the log's end is returned with the error.
func (r *Recorder) Finish(ctx context.Context, blobs blob.Store, succeeded bool) (*model.Log, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size == 0 {
		return nil, nil
	}
	log := &model.Log{Chunks: r.tail}
	if r.spool != nil {
		defer r.spool.file.Close()
		if r.err == nil {
			r.err = r.spool.put(ctx, blobs)
		}
		log.Blob, log.Size = r.key, r.spool.lines.Offset
	}
	if r.err != nil {
		return &model.Log{Chunks: r.tail}, fmt.Errorf("only the end of the log is kept: %w", r.err)
	}
	if log.Blob != "" && succeeded {
		log.Chunks = nil
	}
	return log, nil
}

func (r *Recorder) add(chunk model.Chunk) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.follow != nil {
		r.follow(chunk)
	}
	if r.spool == nil && r.err == nil && r.size+len(chunk.Text) > model.MaxInlineLogBytes {
		r.spool, r.err = newSpool(r.dir, r.key)
		if r.err == nil {
			r.err = r.spool.write(r.tail...)
		}
	}
	if r.spool != nil && r.err == nil {
		r.err = r.spool.write(chunk)
	}
	r.keep(chunk)
}

// keep appends to the tail, and drops from its start what no longer fits.
func (r *Recorder) keep(chunk model.Chunk) {
	if n := len(r.tail) - 1; n >= 0 && r.tail[n].Stderr == chunk.Stderr && r.tail[n].Container == chunk.Container {
		r.tail[n].Text += chunk.Text
	} else {
		r.tail = append(r.tail, chunk)
	}
	r.size += len(chunk.Text)
	for r.size > model.MaxInlineLogBytes {
		first := &r.tail[0]
		cut := min(r.size-model.MaxInlineLogBytes, len(first.Text))
		for cut < len(first.Text) && !utf8.RuneStart(first.Text[cut]) {
			cut++
		}
		r.size -= cut
		first.Text = first.Text[cut:]
		if first.Text == "" {
			r.tail = slices.Delete(r.tail, 0, 1)
		}
	}
}

// spool is a log in the form that it has as a blob.
type spool struct {
	file   *os.File
	buffer *bufio.Writer
	lines  Lines
}

func newSpool(dir, key string) (*spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "log-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that no crash leaves it behind
	return &spool{file: file, buffer: bufio.NewWriterSize(file, 2*maxChunkBytes), lines: Lines{Key: key}}, nil
}

func (s *spool) write(chunks ...model.Chunk) error {
	for _, chunk := range chunks {
		if _, err := s.buffer.Write(s.lines.Append(s.buffer.AvailableBuffer(), chunk)); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) put(ctx context.Context, blobs blob.Store) error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return blobs.Put(ctx, s.lines.Key, s.file)
}

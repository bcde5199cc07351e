package secret

import (
	"io"
	"sync"

	"github.com/stile-workflows/stile/engine/mask"
)

// Writer masks a stream on its way to w. It holds back only an end that may be
// the start of a value. Close writes that, and does not close w.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &maskWriter{masker: m, to: w} }

type maskWriter struct {
	masker *Masker
	to     io.Writer

	mu     sync.Mutex
	stream mask.Stream
}

func (w *maskWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.masker.mu.RLock()
	masked := w.stream.Next(&w.masker.hidden, p)
	w.masker.mu.RUnlock()
	if err := w.pass(masked); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *maskWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.masker.mu.RLock()
	masked := w.stream.Rest(&w.masker.hidden)
	w.masker.mu.RUnlock()
	return w.pass(masked)
}

func (w *maskWriter) pass(masked []byte) error {
	if len(masked) == 0 {
		return nil
	}
	_, err := w.to.Write(masked)
	return err
}

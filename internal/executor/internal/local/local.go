// Package local holds what the executors that start processes share.
package local

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/stile-workflows/stile/internal/executor/process"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

// DefaultGrace is the time between SIGTERM and SIGKILL, unless another is chosen.
const DefaultGrace = 3 * time.Second

// WorkDir makes dir absolute. If it is empty, the user's temporary folder stands in.
func WorkDir(dir string) string {
	if absolute, err := filepath.Abs(cmp.Or(dir, filepath.Join(os.TempDir(), fmt.Sprint("stile-", os.Getuid())))); err == nil {
		return absolute
	}
	return dir
}

// Inherited yields the names and values that a step's process gets of ours. A secret
// reaches only the steps that name it, since only in those is it masked.
func Inherited(environ []string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, variable := range environ {
			name, value, ok := strings.Cut(variable, "=")
			if ok && name != "STILE_TOKEN" && !strings.HasPrefix(name, secret.VariablePrefix) && !yield(name, value) {
				return
			}
		}
	}
}

// LazySupervisor starts a supervisor when a task first needs one. It is safe for concurrent use.
type LazySupervisor struct {
	// Dir is created when needed.
	Dir   string
	Grace time.Duration
	// Unguarded chooses process.NewSupervisorWithoutCleaner.
	Unguarded bool

	mu      sync.Mutex
	closed  bool
	started *process.Supervisor
}

// Get returns the supervisor. A start that failed is tried again.
func (l *LazySupervisor) Get() (_ *process.Supervisor, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, errors.New("the executor is closed")
	case l.started != nil:
		return l.started, nil
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, err
	}
	start := process.NewSupervisor
	if l.Unguarded {
		start = process.NewSupervisorWithoutCleaner
	}
	l.started, err = start(l.Dir, l.Grace)
	return l.started, err
}

// Close kills what tasks have left behind, and has Get fail from now on.
func (l *LazySupervisor) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started != nil {
		l.started.Close()
	}
	l.started, l.closed = nil, true
}

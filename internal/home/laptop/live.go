package laptop

import (
	"context"
	"os"
	"path"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor"
	"github.com/stile-workflows/stile/internal/executor/steplog"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
)

// liveLogs writes what each running step prints to its steplog.Output at once, where any
// process can read it and no crash takes it away. No step fails for want of that.
type liveLogs struct {
	blobs *folder.Store
	// output, if set, gets every chunk too.
	output func(run string, chunk view.LogChunk)
	// open has a *liveLog by its steplog.Output.
	open sync.Map
}

// around returns an executor whose attempts have live logs.
func (l *liveLogs) around(inner executor.Executor) executor.Executor { return liveExecutor{l, inner} }

type liveExecutor struct {
	logs  *liveLogs
	inner executor.Executor
}

func (e liveExecutor) Execute(ctx context.Context, task *model.Task, ready func(ip string)) model.Result {
	output := steplog.OutputOf(task)
	log := &liveLog{blobs: e.logs.blobs, lines: steplog.Lines{Key: output.Key(0)}}
	e.logs.open.Store(output, log)
	defer e.logs.open.Delete(output)
	defer log.close()
	return e.inner.Execute(ctx, task, ready)
}

func (l *liveLogs) add(task *model.Task, chunk model.Chunk) {
	if log, ok := l.open.Load(steplog.OutputOf(task)); ok {
		log.(*liveLog).add(chunk)
	}
	if l.output != nil {
		l.output(task.RunName, view.OfChunk(task.Name, chunk))
	}
}

// tidying returns an observer of passes that removes each live log once the step's own is recorded. Next may be nil.
func (l *liveLogs) tidying(next func(*model.State, *model.Effects)) func(*model.State, *model.Effects) {
	return func(state *model.State, effects *model.Effects) {
		run := state.Submission.ID
		for _, update := range effects.Changes.Updated {
			if update.Status.Log != nil {
				attempt := model.Attempt{Node: update.ID, Number: update.Status.Attempt}
				l.blobs.Remove(steplog.Output{Run: run, Attempt: attempt}.Key(0))
			}
		}
		if state.Status().Phase.Terminal() {
			l.blobs.Remove(path.Clean(run.BlobPrefix()))
		}
		if next != nil {
			next(state, effects)
		}
	}
}

type liveLog struct {
	blobs *folder.Store

	mu    sync.Mutex
	lines steplog.Lines
	file  *os.File
	// over is set once the attempt has ended, or a write has failed.
	over bool
}

func (l *liveLog) add(chunk model.Chunk) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.over {
		return
	}
	if l.file == nil {
		l.file, _ = l.blobs.Create(l.lines.Key)
	}
	_, err := l.file.Write(l.lines.Append(nil, chunk)) // a nil file fails too
	l.over = err != nil
}

func (l *liveLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.over = true
	_ = l.file.Close()
}

package local

import (
	"context"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/steplog"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// logPatience is how long storing a log may go on after the attempt was stopped.
const logPatience = 20 * time.Second

// Log is what one attempt prints.
type Log struct {
	*steplog.Recorder
}

// NewLog returns a Log that spools in dir. If follow is not nil it gets each chunk.
func NewLog(dir string, task *model.Task, follow func(*model.Task, model.Chunk)) Log {
	key := task.BlobPrefix() + "log"
	if follow == nil {
		return Log{steplog.NewRecorder(dir, key, nil)}
	}
	return Log{steplog.NewRecorder(dir, key, func(chunk model.Chunk) { follow(task, chunk) })}
}

// Store gives a result its log. If that fails it says so in the message and leaves
// the phase alone: the work is done, and a retry would repeat it.
func (l Log) Store(ctx context.Context, blobs blob.Store, result *model.Result) {
	storing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(logPatience, cancel) })()
	var err error
	if result.Log, err = l.Finish(storing, blobs, result.Phase == model.Succeeded); err != nil {
		AddMessage(result, err.Error())
	}
}

// AddMessage appends to what a result already says.
func AddMessage(result *model.Result, message string) {
	result.Message = strings.TrimPrefix(result.Message+"; "+message, "; ")
}

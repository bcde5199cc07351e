package job

import (
	"context"
	"errors"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// stopKey is the blob whose presence stops an attempt. Nothing can interrupt an invocation, so a runner looks for it.
func stopKey(task *model.Task) string { return task.BlobPrefix() + "stop" }

// Stop tells the runner or the agent that performs a task to end it. Only the task's Run, Node and Attempt count.
func Stop(ctx context.Context, blobs blob.Store, task *model.Task) error {
	return blobs.Put(ctx, stopKey(task), strings.NewReader("stop"))
}

// IsStopped reports whether Stop has been called for a task.
func IsStopped(ctx context.Context, blobs blob.Store, task *model.Task) (bool, error) {
	mark, err := blobs.Get(ctx, stopKey(task))
	if err == nil {
		return true, mark.Close()
	} else if errors.Is(err, blob.ErrNotFound) {
		return false, nil
	}
	return false, err
}

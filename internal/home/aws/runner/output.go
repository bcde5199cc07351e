package runner

import (
	"context"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod"
	"github.com/stile-workflows/stile/internal/executor/steplog"
)

// uploadingOutput performs a task with its output going to the bucket meanwhile, where it outlasts this process.
func uploadingOutput(ctx context.Context, task *model.Task, config pod.Config, do func(pod.Config) model.Result) model.Result {
	output, follow := steplog.NewUploader(context.WithoutCancel(ctx), config.Blobs, steplog.OutputOf(task)), config.Follow
	config.Follow = func(task *model.Task, chunk model.Chunk) {
		output.Add(chunk)
		if follow != nil {
			follow(task, chunk)
		}
	}
	result := do(config)
	// Nobody may be waiting for the result, and the log in it, of a step that was stopped.
	output.Close(result.Reason == model.ReasonStopped)
	return result
}

package executor

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/stile-workflows/stile/engine/model"
)

// Router is an Executor that hands each task to the one for its kind.
type Router map[model.Kind]Executor

// Execute implements Executor. A panic ends the one attempt, not every run of the process.
func (r Router) Execute(ctx context.Context, task *model.Task, ready func(ip string)) (result model.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			// Only the runtime's own panics are known to hold no secret.
			if _, safe := cause.(runtime.Error); !safe {
				cause = fmt.Sprintf("a value of type %T", cause)
			}
			slog.Error("an executor panicked", "node", task.Name, "with", cause, "stack", string(debug.Stack()))
			result = fault(model.ReasonLost, "a fault in stile hid the step's outcome; please report it, with the stack in stile's own log")
		}
	}()
	chosen := r[task.Action.Kind()]
	if chosen == nil {
		return fault(model.ReasonCannotStart, fmt.Sprintf("a %s step cannot run here", task.Action.Kind()))
	}
	return chosen.Execute(ctx, task, ready)
}

func fault(reason model.Reason, message string) model.Result {
	return model.Result{Verdict: model.Verdict{Phase: model.Error, Reason: reason, Message: message}}
}

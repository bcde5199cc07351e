// Package executor defines how leaves are performed. Its subpackages perform them.
package executor

import (
	"context"

	"github.com/stile-workflows/stile/engine/model"
)

// Executor performs attempts. It is safe for concurrent use.
type Executor interface {
	// Execute performs the task once, within its Timeout, and never repeats it.
	// Every fault is a Result. When ctx ends, it stops all that it started and
	// returns a Result with ReasonStopped and what was logged. A daemon calls
	// ready, with its address, once dependants may start.
	Execute(ctx context.Context, task *model.Task, ready func(ip string)) model.Result
}

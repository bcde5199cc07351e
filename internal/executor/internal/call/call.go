// Package call holds what executors share: timeouts, and the endings of remote calls.
package call

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/texts"
)

// excerptBytes bounds what a message quotes of an answer.
const excerptBytes = 300

var errTimedOut = errors.New("the step timed out")

// Within runs attempt under a timeout, 0 for none. An Error that it returns
// once its context has ended becomes that of a stopped or a timed-out step.
func Within(ctx context.Context, timeout time.Duration, attempt func(context.Context) model.Result) model.Result {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = WithTimeout(ctx, timeout, errTimedOut)
		defer cancel()
	}
	var result model.Result
	if ctx.Err() == nil {
		result = attempt(ctx)
		if result.Phase != model.Error || ctx.Err() == nil {
			return result
		}
	}
	if errors.Is(context.Cause(ctx), errTimedOut) {
		return Ended(model.Failed, model.ReasonTimedOut, "%s", strings.TrimSuffix(fmt.Sprintf("timed out after %s: %s", timeout, result.Message), ": "))
	}
	return Ended(model.Failed, model.ReasonStopped, "the step was stopped")
}

// Ended returns a result with no outputs.
func Ended(phase model.Phase, reason model.Reason, format string, args ...any) model.Result {
	return model.Result{Verdict: model.Verdict{Phase: phase, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// Answered returns the result of a call that succeeded, or an Error if the answer is too large to be a value.
func Answered(answer []byte) model.Result {
	if len(answer) <= model.MaxValueBytes {
		return model.Result{
			Verdict: model.Verdict{Phase: model.Succeeded, Reason: model.ReasonCompleted},
			Outputs: model.Outputs{Result: new(string(answer))},
		}
	}
	return Ended(model.Error, model.ReasonLimitExceeded,
		"the response is over %d MiB, the limit of a result: pass large data as an artifact", model.MaxValueBytes>>20)
}

// Excerpt returns the start of another party's text, as one line that is safe to print.
func Excerpt(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, texts.Excerpt(text, excerptBytes))
}

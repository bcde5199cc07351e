package pod

import (
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
)

// codeCannotRun is the exit code that Argo gives a command that it could not start.
const codeCannotRun = 64

// outcome is how a container or a pod ended. As an error, it is a fault whose
// verdict is already known.
type outcome struct {
	model.Verdict
	exitCode *int
}

func (o outcome) Error() string { return o.Message }

func (o outcome) succeeded() bool { return o.Phase == model.Succeeded }

func (o outcome) withCode(code int) outcome {
	o.exitCode = &code
	return o
}

func verdict(phase model.Phase, reason model.Reason, format string, args ...any) outcome {
	return outcome{Verdict: model.Verdict{Phase: phase, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

var completed = outcome{Verdict: model.Verdict{Phase: model.Succeeded, Reason: model.ReasonCompleted}}

func exited(code int) outcome {
	if code == 0 {
		return completed.withCode(0)
	}
	return verdict(model.Failed, model.ReasonExitCode, "exit code %d", code).withCode(code)
}

// cannotRun is a command that is not there, or is no program.
func cannotRun(format string, args ...any) outcome {
	return verdict(model.Failed, model.ReasonCannotStart, format, args...).withCode(codeCannotRun)
}

// outcomeOf judges a fault that kept a container from running.
func outcomeOf(err error) outcome {
	if known, ok := errors.AsType[outcome](err); ok {
		known.Message = err.Error()
		return known
	}
	return verdict(model.Error, model.ReasonCannotStart, "%v", err)
}

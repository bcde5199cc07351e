package cli

import (
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

// exitError is the exit status for an error that has been explained already.
type exitError int

func (s exitError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	errFailed      exitError = 1
	errRefused     exitError = 2
	errInterrupted exitError = 130
)

// report explains an error, and returns the exit status for it.
func (a *app) report(err error) exitError {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitError](err); ok {
		return status
	}
	if refusal, ok := errors.AsType[*runs.Error](err); ok && len(refusal.Problems) > 0 {
		a.err.Problems(refusal.Problems)
	} else {
		a.err.Error(err.Error())
	}
	if errors.Is(err, runs.ErrRefused) {
		return errRefused
	}
	return errFailed
}

func refuse(format string, args ...any) error {
	return runs.Errorf(runs.ErrRefused, format, args...)
}

// eachRun does something to each run in turn, whatever became of the others. Its error is the highest exit status.
func (a *app) eachRun(names []string, do func(name string) error) error {
	var worst exitError
	for _, name := range names {
		worst = max(worst, a.report(do(name)))
		if worst == errInterrupted {
			break
		}
	}
	if worst == 0 {
		return nil
	}
	return worst
}

// statusOf makes a run that did not succeed the command's failure.
func statusOf(run *view.Run, err error) error {
	if err == nil && run.Status.Phase.Unsuccessful() {
		return errFailed
	}
	return err
}

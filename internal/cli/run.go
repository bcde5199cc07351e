package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

func (a *app) runCommand() *cobra.Command {
	submit := a.submissionFlags()
	var show driveFlags
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow to its end",
		Long: `Run a workflow on this machine, and show its progress. With - for FILE, read it from
standard input. Ctrl-C stops the running steps and leaves the run for 'stile continue'.
With an endpoint the run takes place there, and Ctrl-C leaves it going.`,
		Example: `  stile run examples/release.yaml -p version=1.4.0 --log
  stile run build.yaml --templates shared/ --runtime docker
  stile run build.yaml -o json | jq .status.outputs`,
		Args: arguments, ValidArgsFunction: completeFiles,
		RunE: func(command *cobra.Command, args []string) error {
			submission, err := submit.read(args[0])
			if err != nil {
				return err
			}
			return a.runToEnd(command.Context(), submission, &show)
		},
	}
	submit.register(command)
	show.register(command)
	return command
}

// runToEnd shows a new run until it has ended.
func (a *app) runToEnd(ctx context.Context, submission runs.Submission, show *driveFlags) error {
	backend, err := a.openToDrive(show)
	if err != nil {
		return err
	}
	a.place().expire(ctx)
	return statusOf(a.place().seeThrough(ctx, show, func() (*view.Run, error) {
		receipt, err := backend.Submit(ctx, submission)
		if err == nil {
			a.acknowledge(receipt)
		}
		return receipt.Run, err
	}))
}

func (a *app) continueCommand() *cobra.Command {
	var show driveFlags
	command := &cobra.Command{
		Use:   "continue RUN",
		Short: "Take up a run that was interrupted, or whose process died",
		Long: `Take a run to its end from where it was left. Steps that had ended do not run again;
those that were cut short do. It approves nothing: that is 'stile resume'.`,
		Example: `  stile continue @latest
  stile continue release-x7k2p --log`,
		Args: arguments, ValidArgsFunction: a.completeArguments,
		RunE: func(command *cobra.Command, args []string) error {
			backend, err := a.openToDrive(&show)
			if err != nil {
				return err
			}
			run, err := getHead(command.Context(), backend, args[0])
			if err != nil {
				return err
			}
			if run.Status.Phase.Terminal() {
				a.err.Note(fmt.Sprintf("run %s had already ended", run.Metadata.Name))
			}
			return statusOf(a.place().seeThrough(command.Context(), &show, func() (*view.Run, error) { return run, nil }))
		},
	}
	show.register(command)
	return command
}

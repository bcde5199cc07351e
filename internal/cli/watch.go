package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/cli/screen"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "watch RUN",
		Short:   "Show a run's progress until it ends",
		Long:    "Show a run's progress until it ends, and exit with 1 unless it succeeded. Ctrl-C leaves the run alone.",
		Example: "  stile watch @latest",
		Args:    arguments, ValidArgsFunction: a.completeArguments,
		RunE: a.withBackend(func(ctx context.Context, backend service.Interface, args []string) error {
			progress := screen.NewProgress(a.out)
			run, err := a.follow(ctx, backend, args[0], func(changes *view.Run) bool {
				progress.Show(changes, time.Now())
				return true
			})
			if err == nil {
				progress.End(time.Now(), "")
			}
			return statusOf(run, err)
		}),
	}
}

func (a *app) waitCommand() *cobra.Command {
	var ignoreNotFound bool
	command := &cobra.Command{
		Use:   "wait RUN...",
		Short: "Wait until runs have ended",
		Long:  "Wait until every run has ended, and exit with 1 unless all succeeded.",
		Example: `  stile wait @latest && echo done
  stile wait $(stile list --running -o name)`,
		Args: arguments, ValidArgsFunction: a.completeArguments,
		RunE: a.withBackend(func(ctx context.Context, backend service.Interface, names []string) error {
			return a.eachRun(names, func(name string) error {
				unattended := false
				run, err := a.followHead(ctx, backend, name, func(changes *view.Run) bool {
					if changes.Status.Unattended && !unattended {
						a.noteUnattended(changes)
					}
					unattended = changes.Status.Unattended
					return true
				})
				if ignoreNotFound && errors.Is(err, runs.ErrNotFound) {
					return nil
				} else if err == nil {
					a.out.Print(screen.Outcome(run))
				}
				return statusOf(run, err)
			})
		}),
	}
	command.Flags().BoolVar(&ignoreNotFound, "ignore-not-found", false, "pass over a run that does not exist")
	return command
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

func (a *app) resubmitCommand() *cobra.Command {
	var request runs.Resubmission
	var parameters []string
	var then startFlags
	var selected selectionFlags
	command := &cobra.Command{
		Use:   "resubmit [RUN...]",
		Short: "Start a new run like an earlier one",
		Long:  "Start a new run with the definition and the parameters that a run has, and print its name. Every step runs.",
		Example: `  stile resubmit @latest --watch
  stile resubmit release-x7k2p -p version=1.4.1`,
		Args: arguments, ValidArgsFunction: a.completeArguments,
		RunE: a.withSelected(&selected, func(ctx context.Context, _ service.Interface, names []string) (err error) {
			if request.Key != "" && (len(names) > 1 || selected.given()) {
				return refuse("an idempotency key stands for one run; name just one")
			}
			if request.Parameters, err = runs.ReadPairs("--parameter", parameters); err != nil {
				return err
			}
			return a.leaveGoing(ctx, func(ctx context.Context, backend service.Interface, name string) (view.Receipt, error) {
				return backend.Resubmit(ctx, name, request)
			}, names, then)
		}),
	}
	then.register(command)
	selected.registerLabels(command)
	command.Flags().StringArrayVarP(&parameters, "parameter", "p", nil, "change a parameter of the workflow, as `NAME=VALUE`")
	keyFlag(command, &request.Key)
	return command
}

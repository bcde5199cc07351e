package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
)

func (a *app) stopBatchCommand() *cobra.Command {
	var request runs.Request
	var format string
	var wait bool
	command := &cobra.Command{
		Use: "stop NAME", Short: "Start no more rows, and stop those that are running",
		Long: `Have a batch start no more rows, and stop the runs of those that have begun. Their exit
handlers still run. 'stile batch retry' runs the rows that were stopped or never started.

On this machine the command waits for those runs. With an endpoint it returns at once,
unless --wait is given.`,
		Args: arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withBackend(func(ctx context.Context, backend service.Interface, args []string) error {
			request.By = userName()
			_, err := backend.Batches().Stop(ctx, args[0], request)
			if err == nil {
				_, err = a.place().stayWithBatch(ctx, args[0], wait)
			}
			if err == nil {
				_, err = a.printBatch(ctx, backend, args[0], format)
			}
			return err
		}),
	}
	command.Flags().StringVar(&request.Message, "message", "", "say why, in a `TEXT` that is recorded with your user name")
	command.Flags().BoolVarP(&wait, "wait", "w", false, "with an endpoint, wait until the running rows have ended")
	outputFlag(command, &format, formatJSON, formatName)
	return command
}

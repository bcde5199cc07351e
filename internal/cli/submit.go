package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

// submitFlags are what submit has beyond the flags of run.
type submitFlags struct {
	submissionFlags
	template, key string
	scheduledTime time.Time
}

func (a *app) submitCommand() *cobra.Command {
	f := submitFlags{submissionFlags: a.submissionFlags()}
	var then startFlags
	command := &cobra.Command{
		Use:   "submit [FILE]",
		Short: "Start a run, and leave it going",
		Long: `Start a run of a file, a stored template or a schedule, and print its name. On this machine
a process of its own drives it, which needs no terminal.`,
		Example: `  stile submit examples/release.yaml -p version=1.4.0
  stile submit --from workflowtemplate/report --watch
  stile submit --from cronwf/nightly
  stile submit deploy.yaml --wait --endpoint https://stile.example.com`,
		Args: arguments, ValidArgsFunction: completeFiles,
		RunE: func(command *cobra.Command, args []string) error {
			return a.leaveGoing(command.Context(), func(ctx context.Context, backend service.Interface, path string) (view.Receipt, error) {
				submission, err := f.read(path)
				if err != nil {
					return view.Receipt{}, err
				}
				a.place().expire(ctx)
				return backend.Submit(ctx, submission)
			}, []string{cmp.Or(args...)}, then)
		},
	}
	f.register(command)
	then.register(command)
	flags := command.Flags()
	flags.StringVar(&f.template, "from", "", "run the stored `TEMPLATE`: NAME, workflowtemplate/NAME or clusterworkflowtemplate/NAME; or a schedule, as cronwf/NAME")
	flags.TimeVar(&f.scheduledTime, "scheduled-time", time.Time{}, []string{time.RFC3339}, "set workflow.scheduledTime to a `TIME` such as 2027-01-04T06:00:00Z")
	keyFlag(command, &f.key)
	return command
}

func (f *submitFlags) read(path string) (runs.Submission, error) {
	if (f.template == "") == (path == "") {
		return runs.Submission{}, refuse("give either a FILE, or a stored template with --from")
	}
	submission, err := f.submissionFlags.read(path)
	submission.Template, submission.Key = f.template, f.key
	if !f.scheduledTime.IsZero() {
		submission.ScheduledAt = model.At(f.scheduledTime)
	}
	return submission, err
}

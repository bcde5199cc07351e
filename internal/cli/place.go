package cli

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/view"
)

// place is where the runs are: on this machine, or at an endpoint. Users can do the same in both.
// What differs is that here the commands' own processes drive the runs, and there a server does.
type place interface {
	// open returns what users can do there.
	open() (service.Interface, error)
	// openDetached is open, with the runs that it starts outliving this process.
	openDetached() (service.Interface, error)
	close() error
	// isEmpty reports, without opening it, that it is sure to hold nothing.
	isEmpty() bool
	// stackSettings returns those of the stack on AWS that it is, or nil.
	stackSettings(ctx context.Context) (*stack.Settings, error)
	// slowestPoll is how seldom a run is read while it does not change.
	slowestPoll() time.Duration

	// The rest needs it to be open.

	// routes returns its HTTP API.
	routes() http.Handler
	// expire removes what has had its time, unless a server does. A failure is only a warning.
	expire(ctx context.Context)
	// seeThrough shows the run that find starts or finds, until that has ended.
	seeThrough(ctx context.Context, flags *driveFlags, find func() (*view.Run, error)) (*view.Run, error)
	// takeOver drives a run to its end, and shows it. It returns nil if that is another process's job.
	takeOver(ctx context.Context, run *view.Run, flags *driveFlags) (*view.Run, error)
	// clearWay ends an instance's plan that no process would, and reports whether the instance is then free.
	clearWay(ctx context.Context, instance string) (free bool, err error)
	// stayWithBatch follows a batch to its end, if that is asked for or the batch needs this process.
	stayWithBatch(ctx context.Context, name string, asked bool) (stayed bool, err error)
	// adviseOnDriving notes how to keep work going, unless a server does that.
	adviseOnDriving(advice string)
}

// place chooses once. Nothing else in the command asks which it is.
func (a *app) place() place {
	switch {
	case a.chosen != nil:
	case a.endpoint != "":
		a.chosen = &endpoint{app: a}
	default:
		a.chosen = &thisMachine{app: a}
	}
	return a.chosen
}

// withBackend makes a command's RunE.
func (a *app) withBackend(run func(ctx context.Context, backend service.Interface, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		backend, err := a.place().open()
		if err != nil {
			return err
		}
		return run(command.Context(), backend, args)
	}
}

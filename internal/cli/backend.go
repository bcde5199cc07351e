package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/api/client"
	"github.com/stile-workflows/stile/internal/laptop"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/view"
)

// runService is all that the commands need of the place where runs are. Its errors
// are service.Errors where the request is at fault. A run's name may be service.Latest.
type runService interface {
	Submit(ctx context.Context, submission service.Submission) (view.Receipt, error)
	Resubmit(ctx context.Context, run string, request service.Resubmission) (view.Receipt, error)
	Mend(ctx context.Context, run string, correction service.Correction) (view.Receipt, error)

	Get(ctx context.Context, run string, page service.NodePage) (*view.Run, error)
	Runs(ctx context.Context, filter service.Filter) (view.List, error)
	LogPage(ctx context.Context, run string, query service.LogQuery) (view.LogPage, error)
	FetchArtifact(ctx context.Context, run string, artifact service.ArtifactRef, path string) error

	Approve(ctx context.Context, run string, approval service.Approval) (nodes []string, err error)
	Reject(ctx context.Context, run string, rejection service.Rejection) (nodes []string, err error)
	Unpause(ctx context.Context, run string, request service.Request) error
	Pause(ctx context.Context, run string, request service.Request) error
	Stop(ctx context.Context, run string, request service.Request) error
	Terminate(ctx context.Context, run string, request service.Request) error
	Delete(ctx context.Context, run string) error
}

// backend is where the runs are.
func (a *app) backend() (runService, error) {
	if a.endpoint != "" {
		return a.remote()
	}
	return a.laptop()
}

// withBackend makes a command's RunE.
func (a *app) withBackend(run func(ctx context.Context, backend runService, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		backend, err := a.backend()
		if err != nil {
			return err
		}
		return run(command.Context(), backend, args)
	}
}

// laptop opens the home on this machine.
func (a *app) laptop() (*laptop.Home, error) {
	if a.home != nil {
		return a.home, nil
	}
	dir, err := laptop.DefaultDir()
	if err != nil {
		return nil, err
	}
	log := slog.New(slog.NewTextHandler(a.err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	a.home, err = laptop.Open(laptop.Config{
		Dir: dir, Environ: os.Environ(), Output: a.stepOutput, Notify: a.err.Print, Failed: a.driverFailed, Log: log,
	})
	return a.home, err
}

// remote returns the client of the endpoint, which is nil if there is none.
func (a *app) remote() (*client.Client, error) {
	if a.endpoint == "" {
		return nil, nil
	}
	return client.New(client.Config{Endpoint: a.endpoint, Token: os.Getenv("STILE_TOKEN"), Region: os.Getenv("STILE_REGION")})
}

// expire removes the runs on this machine whose time to live is over.
func (a *app) expire(ctx context.Context) {
	if a.home == nil {
		return
	}
	if err := a.home.Expire(ctx); err != nil {
		a.err.Warning("expired runs were not removed: " + err.Error())
	}
}

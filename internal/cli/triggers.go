package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/api/client"
	"github.com/stile-workflows/stile/internal/batch"
	"github.com/stile-workflows/stile/internal/instance"
	"github.com/stile-workflows/stile/internal/library"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/schedule"
	"github.com/stile-workflows/stile/internal/service"
)

// hub is what the commands for templates, schedules, batches and instances need, here or at an endpoint.
type hub struct {
	templates interface {
		Create(ctx context.Context, files []model.File, replace bool) (library.Templates, error)
		List(ctx context.Context, after string) (library.Templates, error)
		Get(ctx context.Context, name string) (library.Template, error)
		Delete(ctx context.Context, name string) error
	}
	schedules schedules
	instances instance.API
	batches   interface {
		Submit(ctx context.Context, request batch.Request) (batch.Batch, error)
		List(ctx context.Context, after string) (batch.Page, error)
		Get(ctx context.Context, name, after string) (batch.Batch, error)
		Progress(ctx context.Context, name string) (batch.Batch, error)
		Stop(ctx context.Context, name string, request service.Request) (batch.Batch, error)
		Retry(ctx context.Context, name string) (batch.Batch, error)
		Delete(ctx context.Context, name string) error
	}
}

type schedules interface {
	Create(ctx context.Context, definition schedule.Definition) (schedule.Schedule, error)
	Update(ctx context.Context, definition schedule.Definition) (schedule.Schedule, error)
	List(ctx context.Context, after string) (schedule.Page, error)
	Get(ctx context.Context, name string) (schedule.Schedule, error)
	Suspend(ctx context.Context, name string) (schedule.Schedule, error)
	Resume(ctx context.Context, name string) (schedule.Schedule, error)
	Delete(ctx context.Context, name string) error
}

// hub is that of the endpoint, or else of this machine.
func (a *app) hub() (hub, error) {
	if remote, err := a.remote(); err != nil {
		return hub{}, err
	} else if remote != nil {
		return hub{
			templates: client.Templates{Client: remote}, schedules: client.Schedules{Client: remote},
			batches: client.Batches{Client: remote}, instances: remote.Instances(),
		}, nil
	}
	home, err := a.laptop()
	if err != nil {
		return hub{}, err
	}
	return hub{templates: home.Templates, schedules: home.Schedules, batches: home.Batches, instances: home.Instances}, nil
}

// withHub makes a command's RunE.
func (a *app) withHub(run func(ctx context.Context, h hub, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		h, err := a.hub()
		if err != nil {
			return err
		}
		return run(command.Context(), h, args)
	}
}

// family is a command that only has others below it.
func family(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}

// listing is the list command of a family.
type listing[T any] struct {
	plural string
	// page returns the items after a place, and the next place, which is empty at the end.
	page func(ctx context.Context, h hub, after string) ([]T, string, error)
	name func(T) string
	show func([]T)
}

func (l listing[T]) command(a *app) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the " + l.plural, Args: arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, h hub, _ []string) error {
			all := []T{}
			for after, more := "", true; more; more = after != "" {
				items, next, err := l.page(ctx, h, after)
				if err != nil {
					return err
				}
				all, after = append(all, items...), next
			}
			switch {
			case format == formatJSON:
				a.out.JSON(all)
			case format == formatName:
				for _, item := range all {
					a.out.Print(l.name(item))
				}
			case len(all) == 0:
				a.err.Print(fmt.Sprintf("No %s found.", l.plural))
			default:
				l.show(all)
			}
			return nil
		}),
	}
	outputFlag(command, &format, formatJSON, formatName)
	return command
}

// eachNamed is a command that does something to each of its arguments, and says so in a word.
func (a *app) eachNamed(verb, done, short string, do func(ctx context.Context, h hub, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME...", Short: short, Args: arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, h hub, names []string) error {
			return a.eachRun(names, func(name string) error {
				err := do(ctx, h, name)
				if err == nil {
					a.out.Print(name + " " + done)
				}
				return err
			})
		}),
	}
}

// Package hub puts together the service and all that is built on it, the same
// way in every home.
package hub

import (
	"context"
	"errors"
	"time"

	"github.com/stile-workflows/stile/internal/batch"
	"github.com/stile-workflows/stile/internal/instance"
	"github.com/stile-workflows/stile/internal/journal"
	"github.com/stile-workflows/stile/internal/launcher"
	"github.com/stile-workflows/stile/internal/library"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/schedule"
	"github.com/stile-workflows/stile/internal/service"
)

// Hub is all that users can do.
type Hub struct {
	*service.Service
	templates *library.Library
	schedules *schedule.Schedules
	batches   *batch.Batches
	instances *instance.Instances
	// Owners are those of them that start runs.
	Owners launcher.Owners
}

// Config is what New needs. Only Runs and Home are required.
type Config struct {
	Runs *journal.Runs
	Home service.Home
	// Alarm fires the schedules, in a home that has no process to do so.
	Alarm schedule.Alarm
	// Retention is how long the home keeps a run whose file does not say; 0 is for good.
	Retention time.Duration
}

// New returns the hub of the runs in a storage.
func New(config Config) *Hub {
	storage := config.Runs.Storage
	templates := library.New(storage)
	runs := service.New(service.Config{Runs: config.Runs, Home: config.Home, Library: templates, Schedules: schedule.NewRecords(storage)})
	h := &Hub{
		Service: runs, templates: templates, schedules: schedule.New(runs, config.Alarm),
		batches: batch.New(runs, templates, config.Retention), instances: instance.New(runs, templates),
	}
	h.Owners = launcher.Owners{service.ScheduleKind: h.schedules, service.BatchKind: h.batches, service.InstanceKind: h.instances}
	return h
}

// TellOwner is one of a run's last effects, in every home. It may start the run that comes next.
func (h *Hub) TellOwner(ctx context.Context, run *model.State) error {
	if err := h.NoteOwned(ctx, run); err != nil {
		return err
	}
	return launcher.Ended(ctx, h.Service, h.Owners, run)
}

// TellOwnerOnly is TellOwner for a command that stops or deletes, and so must start no other run.
func (h *Hub) TellOwnerOnly(ctx context.Context, run *model.State) error {
	_, err := h.Owners.Fold(ctx, run)
	return errors.Join(err, h.NoteOwned(ctx, run))
}

// HealTriggers finishes what crashes cut short in schedules, batches and instances. Call it
// on start and every few minutes. It is safe at any time, in any number of processes.
func (h *Hub) HealTriggers(ctx context.Context) error { return h.Owners.Heal(ctx) }

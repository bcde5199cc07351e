package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stile-workflows/stile/internal/cli/screen"
	"github.com/stile-workflows/stile/internal/instance"
	"github.com/stile-workflows/stile/internal/laptop"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/view"
)

// planWaiter sees an instance's plans to their ends. On this machine it drives them, unless another process does.
type planWaiter struct {
	*app
	name      string
	backend   runService
	instances instance.API
	flags     driveFlags
}

func (a *app) newPlanWaiter(name string, flags *changeFlags) (w *planWaiter, err error) {
	w = &planWaiter{app: a, name: name, flags: flags.driveFlags}
	if a.endpoint == "" {
		if _, err := a.openToDrive(&w.flags); err != nil {
			return nil, err
		}
	}
	w.flags.format = "" // what is printed is the instance, not the run
	open := a.backend
	if flags.noWait {
		open = a.detachedBackend
	}
	if w.backend, err = open(); err != nil {
		return nil, err
	}
	h, err := a.hub()
	w.instances = h.instances
	return w, err
}

func (a *app) changeInstance(ctx context.Context, request instance.Request, flags *changeFlags) error {
	w, err := a.newPlanWaiter(request.Name, flags)
	if err != nil {
		return err
	}
	receipt, err := w.instances.Change(ctx, request)
	if errors.Is(err, service.ErrConflict) && a.home != nil && !request.DryRun && !flags.noWait {
		if err = w.finishAbandoned(ctx, err); err == nil {
			receipt, err = w.instances.Change(ctx, request)
		}
	}
	if errors.Is(err, service.ErrConflict) {
		return refuse("%v", err)
	} else if err != nil {
		return err
	}
	a.err.Problems(receipt.Warnings)
	for _, notice := range receipt.Notices {
		a.err.Note(notice)
	}
	switch {
	case (request.DryRun || flags.noWait || request.Force) && flags.format == formatJSON:
		a.out.JSON(receipt)
	case request.DryRun:
		a.out.Decision(receipt.Decision)
	case request.Force:
		a.out.Print(fmt.Sprintf("instance %s is forgotten, and %s left installed", w.name, screen.Count(len(receipt.Kept), "item")))
	case flags.noWait && receipt.Job != "":
		a.out.Print(receipt.Run)
	default:
		return w.conclude(ctx, receipt, request.Plan == "" && !request.Delete, flags.format)
	}
	return nil
}

// finishAbandoned ends a plan that stands in the way only because its process died. Otherwise it returns the refusal.
func (w *planWaiter) finishAbandoned(ctx context.Context, refusal error) error {
	found, err := w.instances.Get(ctx, w.name)
	if err != nil || found.Status.Job == nil {
		return err
	}
	job := found.Status.Job
	if run, err := getHead(ctx, w.backend, job.Run); err == nil && !run.Status.Unattended {
		return refusal
	}
	w.err.Note("the process that ran the plan " + job.Plan + " is gone, so that is taken up first")
	// Not drive, which would hand the plan that is wanted next to another process.
	ctx, release := untilInterrupted(ctx)
	defer release()
	if err := w.home.Instances.TakeUp(ctx, w.name); err != nil {
		return err
	}
	if w.home.Wait(ctx) != nil {
		return errInterrupted
	}
	return nil
}

// conclude waits for a change's plan, if it has one, and says how the instance then stands.
func (w *planWaiter) conclude(ctx context.Context, receipt instance.Receipt, applies bool, format string) error {
	var status error
	if receipt.Job != "" {
		if receipt.Plan != "" {
			w.err.Print(fmt.Sprintf("Running the plan %s, since %s.", receipt.Plan, receipt.Cause))
		}
		run, err := w.await(ctx, receipt)
		if run != nil && err == nil {
			run, err = w.show(ctx, run)
		}
		switch {
		case err != nil:
			return err
		case run == nil:
			status = w.recall(ctx, receipt)
		default:
			status = statusOf(run, nil)
		}
	}
	found, err := w.instances.Get(ctx, w.name)
	switch gone := errors.Is(err, service.ErrNotFound); {
	case gone && format != formatJSON:
		w.out.Print("instance " + w.name + " is deleted")
	case gone:
	case err != nil:
		return err
	case format == formatJSON:
		w.printInstance(found, format)
	case receipt.Job == "":
		w.out.Print("instance " + w.name + " is unchanged")
	default:
		w.out.InstanceOutcome(found)
	}
	if status == nil && err == nil && applies && found.Status.Phase == instance.Failed {
		return errFailed // An earlier plan's work is still undone.
	}
	return status
}

// await waits for a job's run to begin, which may take the end of one that it displaces. It returns nil if the job has ended with no run.
func (w *planWaiter) await(ctx context.Context, receipt instance.Receipt) (*view.Run, error) {
	for awaited := true; ; time.Sleep(redrawInterval) {
		switch run, err := getHead(ctx, w.backend, receipt.Run); {
		case !errors.Is(err, service.ErrNotFound):
			return run, err
		case !awaited:
			return nil, nil
		}
		found, err := w.instances.Get(ctx, w.name)
		awaited = err == nil && found.Status.Awaits(receipt.Job)
		if awaited && w.home != nil {
			err = w.home.Instances.TakeUp(ctx, w.name)
		}
		if err != nil && !errors.Is(err, service.ErrNotFound) {
			return nil, err
		}
	}
}

// recall says how a job went whose run never began, or has expired already.
func (w *planWaiter) recall(ctx context.Context, receipt instance.Receipt) error {
	history, err := w.instances.History(ctx, w.name)
	if errors.Is(err, service.ErrNotFound) && receipt.Plan == model.PlanCleanup {
		return nil
	} else if err != nil {
		return err
	}
	switch i := slices.IndexFunc(history.Items, func(e instance.Execution) bool { return e.Job == receipt.Job }); {
	case i < 0:
		return fmt.Errorf("the instance %s no longer knows of the run %s", w.name, receipt.Run)
	case history.Items[i].Phase != model.Succeeded:
		return fmt.Errorf("the plan %s did not succeed: %s", history.Items[i].Plan, history.Items[i].Message)
	}
	return nil
}

// show drives a run, or follows it while another process does, to its end.
func (w *planWaiter) show(ctx context.Context, run *view.Run) (*view.Run, error) {
	for {
		if w.home != nil {
			interrupt, release := catchInterrupts()
			ended, err := w.drive(ctx, run, interrupt, &w.flags)
			if release(); !errors.Is(err, laptop.ErrDriven) {
				return ended, err
			}
		}
		progress := screen.NewProgress(w.err)
		last, err := follow(ctx, w.backend, run.Metadata.Name, func(changes *view.Run) bool {
			progress.Show(changes, time.Now())
			return w.home == nil || !changes.Status.Unattended
		})
		if err == nil && last.Status.Phase.Terminal() {
			progress.End(time.Now(), "")
			return last, nil
		}
		if progress.Close(time.Now()); err != nil {
			return nil, err
		}
	}
}

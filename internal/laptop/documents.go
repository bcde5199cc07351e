package laptop

import (
	"context"
	"errors"
	"time"

	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/view"
)

// Get is the service's, and tells whether the run is unattended.
func (h *Home) Get(ctx context.Context, name string, page service.NodePage) (*view.Run, error) {
	run, err := h.Service.Get(ctx, name, page)
	if err != nil {
		return nil, err
	}
	return run, h.markUnattended(ctx, run)
}

// Runs is the service's, and tells which runs are unattended.
func (h *Home) Runs(ctx context.Context, filter service.Filter) (view.List, error) {
	list, err := h.Service.Runs(ctx, filter)
	for i := 0; err == nil && i < len(list.Items); i++ {
		err = h.markUnattended(ctx, list.Items[i])
	}
	return list, err
}

// markUnattended reads the lock before the mark, since a driver closes a run before it lets go.
func (h *Home) markUnattended(ctx context.Context, run *view.Run) error {
	if run.Status.Phase.Terminal() {
		return nil
	}
	driven, err := h.locks.held(run.Metadata.UID)
	if err == nil && !driven {
		run.Status.Unattended, err = h.runs.IsOpen(ctx, run.Metadata.UID)
	}
	return err
}

// Mend is the service's. It takes a run as soon as that has ended.
func (h *Home) Mend(ctx context.Context, name string, correction service.Correction) (view.Receipt, error) {
	name, err := h.settle(ctx, name)
	if err != nil {
		return view.Receipt{}, err
	}
	return h.Service.Mend(ctx, name, correction)
}

// settle returns a run's own name. If the run has ended, it first waits until
// its driver has performed the last effects and let go, or does so if that died.
func (h *Home) settle(ctx context.Context, name string) (string, error) {
	for ; ctx.Err() == nil; time.Sleep(poll / 10) {
		run, err := h.Service.Get(ctx, name, service.NodePage{Limit: 1})
		if err != nil {
			return "", err
		}
		if name = run.Metadata.Name; !run.Status.Phase.Terminal() {
			return name, nil
		}
		if driven, err := h.locks.held(run.Metadata.UID); err != nil {
			return "", err
		} else if driven {
			continue
		}
		if open, err := h.runs.IsOpen(ctx, run.Metadata.UID); err != nil || !open {
			return name, err
		}
		d, err := h.Finish(run.Metadata.UID)
		if err == nil {
			<-d.Done()
			return name, d.Err()
		} else if !errors.Is(err, ErrDriven) {
			return "", err
		}
	}
	return "", ctx.Err()
}

// FetchArtifact puts an output artifact at a path on this machine, unpacked.
func (h *Home) FetchArtifact(ctx context.Context, name string, ref service.ArtifactRef, path string) error {
	artifact, err := h.Artifact(ctx, name, ref)
	if err != nil {
		return err
	}
	return h.artifacts.Fetch(ctx, artifact, h.secrets, path)
}

package laptop

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/internal/codec"
	"github.com/stile-workflows/stile/internal/service"
)

// reserver is a store that keeps disk space for the way out of a full disk.
type reserver interface {
	SpendReserve()
	RenewReserve()
}

func (h *Home) reserve() reserver { return h.runs.Store.(reserver) }

// Terminate is the service's, and works on a full disk.
func (h *Home) Terminate(ctx context.Context, name string, request service.Request) error {
	h.reserve().SpendReserve()
	return h.Service.Terminate(ctx, name, request)
}

// Stop is the service's, and works on a full disk as far as the exit handlers do.
func (h *Home) Stop(ctx context.Context, name string, request service.Request) error {
	h.reserve().SpendReserve()
	return h.Service.Stop(ctx, name, request)
}

// Delete is the service's. It takes a run as soon as that has ended, and works on a full disk.
func (h *Home) Delete(ctx context.Context, name string) error {
	h.reserve().SpendReserve()
	settled, err := h.settle(ctx, name)
	if errors.Is(err, codec.ErrDamaged) {
		settled, err = name, h.refuseIfDriven(ctx, name)
	}
	if err != nil {
		return err
	}
	return h.Service.Delete(ctx, settled)
}

// refuseIfDriven spares a damaged run whose driver had read it before, and may well finish it.
func (h *Home) refuseIfDriven(ctx context.Context, name string) error {
	id, err := h.Resolve(ctx, name)
	if err != nil {
		return err
	}
	if driven, err := h.locks.held(id); !driven {
		return err
	}
	if summary, err := h.runs.Summary(ctx, id); err != nil || summary.Verdict.Phase.Terminal() {
		return err
	}
	return service.Errorf(service.ErrConflict, "run %s has not ended; terminate it first", name)
}

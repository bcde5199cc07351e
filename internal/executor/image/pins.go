package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Pin is what became of one image in one run.
type Pin struct {
	Image
	// EngineID is what docker or podman calls the image, if one of them found it.
	EngineID string `json:"engineID,omitempty"`
	// Unused, if set, says why steps ran without the image. There is then no digest.
	Unused string `json:"unused,omitempty"`
}

// Pins keeps each run to one version of each image. A pin is a note of its run,
// so it outlasts a crash and a retry, all workers see it, and it is deleted with the run.
type Pins struct {
	notes   record.Table[Pin]
	lookUps singleflight.Group
}

// NewPins returns the pins of all runs.
func NewPins(runs *journal.Runs) *Pins { return &Pins{notes: journal.Notes[Pin](runs)} }

// Pin returns the run's version of an image. If it has none yet, resolve finds
// one. Of several processes that do so at once, all get the answer that was stored first.
func (p *Pins) Pin(ctx context.Context, run model.RunID, reference string, resolve func() (Pin, error)) (Pin, error) {
	return p.once(ctx, noteName(run, "pinned "+FullName(reference)), resolve)
}

// once is pin, with one look-up for all steps of this process that ask together.
func (p *Pins) once(ctx context.Context, name string, resolve func() (Pin, error)) (Pin, error) {
	led := false
	lookUp := p.lookUps.DoChan(name, func() (any, error) {
		led = true
		return p.pin(ctx, name, resolve)
	})
	select {
	case <-ctx.Done():
		return Pin{}, ctx.Err()
	case shared := <-lookUp:
		// The step that asked may have been stopped, or have lacked credentials that this one has.
		if shared.Err != nil && !led && !errors.Is(shared.Err, ErrUnreachable) {
			return p.pin(ctx, name, resolve)
		}
		return shared.Val.(Pin), shared.Err
	}
}

func (p *Pins) pin(ctx context.Context, name string, resolve func() (Pin, error)) (Pin, error) {
	row, err := p.notes.Get(ctx, name)
	if !errors.Is(err, store.ErrNotFound) {
		return row.Value, err
	}
	pin, err := resolve()
	if err != nil {
		return Pin{}, err
	}
	row, _, err = p.notes.Claim(ctx, name, pin)
	return row.Value, err
}

// Unused records that a step runs without its image, and why.
func (p *Pins) Unused(ctx context.Context, run model.RunID, reference, why string) error {
	_, err := p.once(ctx, noteName(run, "unused "+FullName(reference)), func() (Pin, error) {
		return Pin{Image: Image{Reference: reference}, Unused: why}, nil
	})
	return err
}

// Of returns at most limit of a run's pins, in order of their references.
func (p *Pins) Of(ctx context.Context, run model.RunID, limit int) ([]Pin, error) {
	rows, err := p.notes.List(ctx, store.Query{Prefix: journal.NoteName(run, notePrefix), Limit: limit})
	pins := make([]Pin, len(rows))
	for i, row := range rows {
		pins[i] = row.Value
	}
	slices.SortStableFunc(pins, func(a, b Pin) int { return cmp.Compare(a.Reference, b.Reference) })
	return pins, err
}

const notePrefix = "image/"

// noteName has a hash, since a reference may be of any length.
func noteName(run model.RunID, reference string) string {
	return journal.NoteName(run, fmt.Sprintf("%s%x", notePrefix, sha256.Sum256([]byte(reference))))
}

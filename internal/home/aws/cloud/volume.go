package cloud

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// VolumeRoot is the folder of the file system that holds those of all runs.
const VolumeRoot = "/runs"

// VolumeFolder holds a run's volumeClaimTemplates through its retries. A retry after a success gets a new one.
type VolumeFolder struct {
	Run model.RunID `cbor:"1,keyasint"`
	// Try is the one that first used it.
	Try int `cbor:"2,keyasint,omitempty"`
	// Discarded is set once its run has succeeded.
	Discarded bool `cbor:"3,keyasint,omitempty"`
	// Remover is the ARN of the task that was last started to remove it.
	Remover string `cbor:"4,keyasint,omitempty"`
}

// Name is that of its record.
func (f VolumeFolder) Name() string { return fmt.Sprintf("%s/%d", f.Run, f.Try) }

// Path is where it is on the file system.
func (f VolumeFolder) Path() string { return fmt.Sprintf("%s/%s.%d", VolumeRoot, f.Run, f.Try) }

// VolumeFolders has a record of each, from before it exists until it is gone.
type VolumeFolders struct{ record.Table[VolumeFolder] }

// NewVolumeFolders returns those of a stack.
func NewVolumeFolders(storage record.Storage) VolumeFolders {
	return VolumeFolders{record.NewTable[VolumeFolder](storage, "volume-folder")}
}

// For returns the folder of a task's run.
func (f VolumeFolders) For(ctx context.Context, task *model.Task) (VolumeFolder, error) {
	rows, err := f.of(ctx, task.Run)
	if err != nil {
		return VolumeFolder{}, err
	}
	for _, row := range rows {
		if !row.Value.Discarded {
			return row.Value, nil
		}
	}
	folder := VolumeFolder{Run: task.Run, Try: task.Try}
	_, _, err = f.Claim(ctx, folder.Name(), folder)
	return folder, err
}

// Discard gives up the folder of a run whose try has succeeded. It may be repeated.
func (f VolumeFolders) Discard(ctx context.Context, run model.RunID, try int) error {
	rows, err := f.of(ctx, run)
	for _, row := range rows {
		if folder := row.Value; !folder.Discarded && folder.Try <= try {
			folder.Discarded = true
			_, failure := f.Put(ctx, row.Name, row.Version, folder)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (f VolumeFolders) of(ctx context.Context, run model.RunID) ([]record.Row[VolumeFolder], error) {
	return f.List(ctx, store.Query{Prefix: string(run) + "/"})
}

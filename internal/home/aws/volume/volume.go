// Package volume keeps account of the folders, on a stack's file system, that hold the volumeClaimTemplates of runs.
package volume

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Root is the folder of the file system that holds those of all runs.
const Root = "/runs"

// Folder holds a run's volumes through its retries. A retry after a success gets a new one.
type Folder struct {
	Run model.RunID `cbor:"1,keyasint"`
	// Try is the one that first used it.
	Try int `cbor:"2,keyasint,omitempty"`
	// Discarded is set once its run has succeeded.
	Discarded bool `cbor:"3,keyasint,omitempty"`
	// Remover is the ARN of the task that was last started to remove it.
	Remover string `cbor:"4,keyasint,omitempty"`
}

// Name is that of its record.
func (f Folder) Name() string { return fmt.Sprintf("%s/%d", f.Run, f.Try) }

// Path is where it is on the file system.
func (f Folder) Path() string { return fmt.Sprintf("%s/%s.%d", Root, f.Run, f.Try) }

// Folders has a record of each, from before it exists until it is gone.
type Folders struct{ record.Table[Folder] }

// NewFolders returns those of a stack.
func NewFolders(storage record.Storage) Folders {
	return Folders{record.NewTable[Folder](storage, "volume-folder")}
}

// For returns the folder of a task's run.
func (f Folders) For(ctx context.Context, task *model.Task) (Folder, error) {
	rows, err := f.of(ctx, task.Run)
	if err != nil {
		return Folder{}, err
	}
	for _, row := range rows {
		if !row.Value.Discarded {
			return row.Value, nil
		}
	}
	folder := Folder{Run: task.Run, Try: task.Try}
	_, _, err = f.Claim(ctx, folder.Name(), folder)
	return folder, err
}

// Discard gives up the folder of a run whose try has succeeded. It may be repeated.
func (f Folders) Discard(ctx context.Context, run model.RunID, try int) error {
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

func (f Folders) of(ctx context.Context, run model.RunID) ([]record.Row[Folder], error) {
	return f.List(ctx, store.Query{Prefix: string(run) + "/"})
}

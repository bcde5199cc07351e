// Package worker performs attempts on AWS. A Dispatcher sends off in requests those
// that reconcile has no time or no room for, and a Worker posts their results to the inbox.
package worker

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// What one function takes on. It has 1,024 descriptors, of which connections
// that are kept for reuse need their share, and it holds several copies of a task.
const (
	maxCalls = 200
	maxBytes = 16 << 20
)

// version is that of a Request.
const version = 1

// Request is the worker's input. It may be delivered late, twice, or never.
type Request struct {
	Version int         `json:"version"`
	Run     model.RunID `json:"run"`
	ID      string      `json:"id"`
	// StartBy is the latest start that lets every task end before it counts as lost.
	StartBy model.Instant `json:"startBy"`
	// Tasks are in the codec's format. If they are too large, they are in the blob Key instead.
	Tasks []byte `json:"tasks,omitempty"`
	Key   string `json:"key,omitempty"`
}

// claim reports whether the caller is the first to ask, and so the one to answer for the request's tasks.
func (r *Request) claim(ctx context.Context, runs *journal.Runs) (bool, error) {
	_, err := journal.Notes[struct{}](runs).Put(ctx, journal.NoteName(r.Run, "claim/"+r.ID), store.Absent, struct{}{})
	if errors.Is(err, store.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// split cuts tasks into requests that one function can perform at once.
func split(tasks []model.Task) (groups [][]model.Task) {
	for len(tasks) > 0 {
		n, bytes := 1, weight(&tasks[0])
		for ; n < min(len(tasks), maxCalls); n++ {
			bytes += weight(&tasks[n])
			if bytes > maxBytes {
				break
			}
		}
		groups, tasks = append(groups, tasks[:n]), tasks[n:]
	}
	return groups
}

// weight adds up the parts of a task that can hold a large value.
func weight(task *model.Task) int {
	bytes := task.Action.Operation().Size()
	for _, input := range task.Inputs {
		if l := input.Location; l != nil && l.Raw != nil {
			bytes += len(*l.Raw)
		}
	}
	return bytes
}

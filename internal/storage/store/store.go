// Package store defines where runs are kept: a journal and an inbox for each
// run, and named records for what spans runs. It deals in bytes.
package store

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/engine/model"
)

// MaxDataBytes bounds the Data of an entry, an item and a record. Callers put
// anything larger in the blob store.
const MaxDataBytes = 350 << 10

var (
	// ErrConflict means that someone else wrote first. Read again, or stop.
	ErrConflict = errors.New("changed since it was read")
	// ErrNotFound means that there is no such record.
	ErrNotFound = errors.New("not found")
)

// Store is safe for concurrent use, also by several processes. Every read sees
// every write that returned before it, and a write that returned is durable.
type Store interface {
	// Append adds an entry, or returns ErrConflict if its Seq is taken. Writing
	// an entry again, with the same WriteID, succeeds.
	Append(ctx context.Context, run model.RunID, entry Entry) error
	// Entries returns the entries from Seq on, in order.
	Entries(ctx context.Context, run model.RunID, from uint64) ([]Entry, error)

	// Post puts an item in the run's inbox, in place of any with its ID.
	Post(ctx context.Context, run model.RunID, item Item) error
	// Inbox returns every item, in order of ID.
	Inbox(ctx context.Context, run model.RunID) ([]Item, error)
	// Discard removes the items that have these IDs, if they are there.
	Discard(ctx context.Context, run model.RunID, ids []string) error

	// Purge removes the run's entries and inbox.
	Purge(ctx context.Context, run model.RunID) error

	// Get returns a record, or ErrNotFound.
	Get(ctx context.Context, key Key) (Record, error)
	// Put writes a record if the stored one still has its Version, and returns
	// the new Version; otherwise ErrConflict.
	Put(ctx context.Context, record Record) (Version, error)
	// Delete removes a record if it has this Version; otherwise ErrConflict. A
	// record that is not there is no error.
	Delete(ctx context.Context, key Key, seen Version) error
	// List returns the records that match, in order of Name.
	List(ctx context.Context, query Query) ([]Record, error)

	Close() error
}

// Entry is one set of changes in a run's journal.
type Entry struct {
	// Seq counts from 1, without gaps.
	Seq uint64
	// WriteID tells a repeat of this write from another writer's.
	WriteID string
	Data    []byte
}

// Item is a message in a run's inbox.
type Item struct {
	ID   string
	Data []byte
}

// Key names a record. Name is not empty, and at most 1,000 bytes.
type Key struct {
	Kind string
	Name string
}

// Version tells one write of a record from every other, also after a Delete.
type Version string

// Two Versions that no write has.
const (
	// Absent expects that there is no record.
	Absent Version = ""
	// Any expects nothing.
	Any Version = "*"
)

// Record is a named value that changes by compare-and-swap.
type Record struct {
	Key
	Version Version
	Data    []byte
}

// Query selects the records of one kind.
type Query struct {
	Kind   string
	Prefix string
	// After, if set, is the Name that the last page ended with.
	After      string
	Descending bool
	// Limit is 0 for all. Fewer records than Limit means that there are no more.
	Limit int
}

package record_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 20
	table := record.NewTable[int](workflowtest.Storage(t), "n")
	created := make(chan int, writers)
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			_, first, claimErr := table.Claim(t.Context(), "winner", i)
			if first {
				created <- i
			}
			_, err := table.Update(t.Context(), "sum", func(n *int, _ bool) (record.Action, error) {
				*n++
				return record.Write, nil
			})
			if err := errors.Join(claimErr, err); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	rows, err := table.List(t.Context(), store.Query{})
	if err != nil || len(rows) != 2 || len(created) != 1 {
		t.Fatalf("rows %v, %d winners: %v", rows, len(created), err)
	}
	if sum, winner := rows[0].Value, rows[1].Value; sum != writers || winner != <-created {
		t.Errorf("the sum is %d and the winner %d", sum, winner)
	}
}

// large returns a value that goes to a blob.
func large(seed byte) string {
	noise := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise)
	return string(noise)
}

func set(t *testing.T, table record.Table[string], value string) {
	t.Helper()
	_, err := table.Update(t.Context(), "a", func(stored *string, _ bool) (record.Action, error) {
		*stored = value
		return record.Write, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheStoredValueKeepsABlob(t *testing.T) {
	storage := workflowtest.Storage(t)
	table := record.NewTable[string](storage, "n")
	expectBlobs := func(after string, want int) {
		t.Helper()
		if keys, err := storage.Blobs.List(t.Context(), "records/"); err != nil || len(keys) != want {
			t.Fatalf("after %s the blobs are %v, want %d: %v", after, keys, want, err)
		}
	}
	set(t, table, large(1))
	set(t, table, large(1))
	expectBlobs("the same value twice", 1)
	if row, created, err := table.Claim(t.Context(), "a", large(2)); created || row.Value != large(1) {
		t.Fatalf("a claim replaced the record: %v", err)
	}
	expectBlobs("a write that lost", 1)
	set(t, table, "small")
	expectBlobs("a small value", 0)
	set(t, table, large(3))
	if err := table.Purge(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	expectBlobs("a purge", 0)
	set(t, table, large(4))
	if err := table.PurgeAll(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	expectBlobs("a purge by prefix", 0)
}

// echoing reports a conflict for a write that took effect.
type echoing struct{ store.Store }

func (e echoing) Put(ctx context.Context, r store.Record) (store.Version, error) {
	_, err := e.Store.Put(ctx, r)
	return store.Absent, cmp.Or(err, store.ErrConflict)
}

func TestAWriteThatConflictsWithItselfKeepsItsBlob(t *testing.T) {
	storage := workflowtest.Storage(t)
	storage.Store = echoing{storage.Store}
	if row, _, err := record.NewTable[string](storage, "n").Claim(t.Context(), "a", large(1)); err != nil || row.Value != large(1) {
		t.Errorf("the value is lost: %v", err)
	}
}

// overtaken lets a writer in between the reading of a record and that of its blob.
type overtaken struct {
	blob.Store
	writer func()
}

func (o *overtaken) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if writer := o.writer; writer != nil {
		o.writer = nil
		writer()
	}
	return o.Store.Get(ctx, key)
}

func TestAReaderThatIsOvertakenReadsAgain(t *testing.T) {
	storage := workflowtest.Storage(t)
	blobs := &overtaken{Store: storage.Blobs}
	table := record.NewTable[string](record.Storage{Store: storage.Store, Blobs: blobs}, "n")
	set(t, table, large(1))

	blobs.writer = func() { set(t, table, large(2)) }
	if row, err := table.Get(t.Context(), "a"); err != nil || row.Value != large(2) {
		t.Errorf("Get missed the new value: %v", err)
	}
	blobs.writer = func() { _ = table.Purge(t.Context(), "a") }
	if rows, err := table.List(t.Context(), store.Query{}); err != nil || len(rows) != 0 {
		t.Errorf("List gave %d rows: %v", len(rows), err)
	}
	set(t, table, large(3))
	blobs.writer = func() { _ = storage.Blobs.DeleteAll(t.Context(), "records/") }
	if _, err := table.Get(t.Context(), "a"); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("a blob that is really gone gave %v", err)
	}
}

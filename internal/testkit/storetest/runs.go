package storetest

import (
	"errors"
	"fmt"
	"math"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

func entry(seq uint64) store.Entry {
	return store.Entry{Seq: seq, WriteID: fmt.Sprint("write ", seq), Data: fmt.Append(nil, "entry ", seq)}
}

func item(id string) store.Item { return store.Item{ID: id, Data: []byte("item " + id)} }

func (s suite) wantEntries(run model.RunID, from uint64, want ...store.Entry) {
	s.Helper()
	got, err := s.store.Entries(s.ctx, run, from)
	s.ok(err)
	s.equal(got, want)
}

func (s suite) wantInbox(run model.RunID, want ...store.Item) {
	s.Helper()
	got, err := s.store.Inbox(s.ctx, run)
	s.ok(err)
	s.equal(got, want)
}

// fill gives a run n entries and n items.
func (s suite) fill(run model.RunID, n uint64) (entries []store.Entry, items []store.Item) {
	s.Helper()
	for i := range n {
		entries, items = append(entries, entry(i+1)), append(items, item(fmt.Sprintf("%03d", i)))
		s.ok(s.store.Append(s.ctx, run, entries[i]))
		s.ok(s.store.Post(s.ctx, run, items[i]))
	}
	return entries, items
}

func (s suite) entriesInOrder() {
	s.wantEntries(run, 1)
	entries, _ := s.fill(run, 20)
	s.wantEntries(run, 0, entries...)
	s.wantEntries(run, 1, entries...)
	s.wantEntries(run, 9, entries[8:]...)
	s.wantEntries(run, 20, entries[19])
	s.wantEntries(run, 21)
	s.wantEntries(run, math.MaxUint64)
}

func (s suite) appendConflicts() {
	s.ok(s.store.Append(s.ctx, run, entry(1)))
	s.ok(s.store.Append(s.ctx, run, entry(1)))
	s.ok(s.store.Append(s.ctx, run, entry(2)))
	s.ok(s.store.Append(s.ctx, run, entry(1)))
	rival := entry(1)
	rival.WriteID = "rival"
	s.is(s.store.Append(s.ctx, run, rival), store.ErrConflict)
	s.ok(s.store.Append(s.ctx, other, rival))

	// An entry never changes, not even for its own writer.
	s.ok(s.store.Append(s.ctx, run, store.Entry{Seq: 1, WriteID: entry(1).WriteID, Data: []byte("changed")}))
	s.wantEntries(run, 1, entry(1), entry(2))
}

func (s suite) appendRace() {
	var winners []store.Entry
	for seq := range uint64(5) {
		bid := func(i int) store.Entry {
			return store.Entry{Seq: seq + 1, WriteID: fmt.Sprint(i), Data: []byte{byte(i)}}
		}
		for i, err := range together(8, func(i int) error { return s.store.Append(s.ctx, run, bid(i)) }) {
			if err == nil {
				winners = append(winners, bid(i))
			} else {
				s.is(err, store.ErrConflict)
			}
		}
	}
	s.equal(len(winners), 5)
	s.wantEntries(run, 1, winners...)
}

// concurrentRuns also shows that a read sees the write before it, and that a
// conflict fails nobody else.
func (s suite) concurrentRuns() {
	s.ok(errors.Join(together(10, func(i int) error {
		id := model.RunID(fmt.Sprint(run, i))
		for seq := uint64(1); seq <= 5; seq++ {
			if err := s.store.Append(s.ctx, id, entry(seq)); err != nil {
				return err
			}
			if err := s.store.Append(s.ctx, id, store.Entry{Seq: seq, WriteID: "stale"}); !errors.Is(err, store.ErrConflict) {
				return errors.Join(errors.New("a stale append did not conflict"), err)
			}
			if got, err := s.store.Entries(s.ctx, id, 1); err != nil || uint64(len(got)) != seq {
				return errors.Join(fmt.Errorf("read %d entries after writing %d", len(got), seq), err)
			}
		}
		return nil
	})...))
}

func (s suite) inboxIsASet() {
	s.wantInbox(run)
	replacement := store.Item{ID: "b", Data: []byte("new")}
	for _, posted := range []store.Item{item("c"), item("b"), item("a"), item("c"), replacement} {
		s.ok(s.store.Post(s.ctx, run, posted))
	}
	s.wantInbox(run, item("a"), replacement, item("c"))
	s.wantInbox(other)
	s.wantEntries(run, 0)
}

func (s suite) discard() {
	entries, items := s.fill(run, 60)
	_, others := s.fill(other, 2)
	ids := []string{"absent", items[1].ID} // A repeat, and more than fit in one of DynamoDB's batches.
	for _, item := range items[1:59] {
		ids = append(ids, item.ID)
	}
	s.ok(s.store.Discard(s.ctx, run, nil))
	s.ok(s.store.Discard(s.ctx, run, ids))
	s.wantInbox(run, items[0], items[59])
	s.wantInbox(other, others...)
	s.wantEntries(run, 1, entries...)
}

func (s suite) purge() {
	s.ok(s.store.Purge(s.ctx, run))
	s.fill(run, 30)
	entries, items := s.fill(other, 2)
	namesake := store.Record{Key: store.Key{Kind: string(run), Name: string(run)}}
	var err error
	namesake.Version, err = s.store.Put(s.ctx, namesake)
	s.ok(err)

	s.ok(s.store.Purge(s.ctx, run))
	s.wantEntries(run, 0)
	s.wantInbox(run)
	s.wantEntries(other, 1, entries...)
	s.wantInbox(other, items...)
	s.wantRecord(namesake)
}

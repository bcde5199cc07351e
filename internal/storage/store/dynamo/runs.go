package dynamo

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

func journalOf(run model.RunID) string { return "j#" + string(run) }
func inboxOf(run model.RunID) string   { return "i#" + string(run) }

// sortable writes a number after a letter for its length, so that a9 sorts before b10.
func sortable(seq uint64) string {
	digits := strconv.FormatUint(seq, 10)
	return string(rune('a'+len(digits)-1)) + digits
}

// Append implements store.Store.
func (s *Store) Append(ctx context.Context, run model.RunID, entry store.Entry) error {
	if err := store.CheckEntry(run, entry); err != nil {
		return err
	}
	return s.putOnce(ctx, row{journalOf(run), sortable(entry.Seq), entry.WriteID, entry.Data}, hasVersion(store.Absent))
}

// Entries implements store.Store.
func (s *Store) Entries(ctx context.Context, run model.RunID, from uint64) ([]store.Entry, error) {
	if err := store.CheckRun(run); err != nil {
		return nil, err
	}
	return collect(ctx, s, selection{pk: journalOf(run), where: "sk >= :sk", bound: sortable(from)}, func(r row) (store.Entry, error) {
		seq, err := strconv.ParseUint(r.sk[1:], 10, 64)
		if err != nil {
			return store.Entry{}, fmt.Errorf("the journal of run %s has a foreign row %q", run, r.sk)
		}
		return store.Entry{Seq: seq, WriteID: r.write, Data: r.data}, nil
	})
}

// Post implements store.Store.
func (s *Store) Post(ctx context.Context, run model.RunID, item store.Item) error {
	if err := store.CheckItem(run, item); err != nil {
		return err
	}
	return s.put(ctx, row{pk: inboxOf(run), sk: item.ID, data: item.Data}, condition{})
}

// Inbox implements store.Store.
func (s *Store) Inbox(ctx context.Context, run model.RunID) ([]store.Item, error) {
	if err := store.CheckRun(run); err != nil {
		return nil, err
	}
	return collect(ctx, s, selection{pk: inboxOf(run)}, func(r row) (store.Item, error) {
		return store.Item{ID: r.sk, Data: r.data}, nil
	})
}

// Discard implements store.Store.
func (s *Store) Discard(ctx context.Context, run model.RunID, ids []string) error {
	if err := store.CheckItemIDs(run, ids...); err != nil {
		return err
	}
	var rows []row
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		rows = append(rows, row{pk: inboxOf(run), sk: id})
	}
	return s.deleteAll(ctx, rows)
}

// Purge implements store.Store. If it is cut short, calling it again finishes it.
func (s *Store) Purge(ctx context.Context, run model.RunID) error {
	if err := store.CheckRun(run); err != nil {
		return err
	}
	for _, pk := range []string{inboxOf(run), journalOf(run)} {
		if err := s.pages(ctx, selection{pk: pk}, func(page []row) error { return s.deleteAll(ctx, page) }); err != nil {
			return err
		}
	}
	return nil
}

// Package storetest is the suite that every store.Store passes.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// Run tests the stores that open returns. Each must be empty; Run closes it.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"entries come in order", suite.entriesInOrder},
		{"a taken place conflicts and a repeat succeeds", suite.appendConflicts},
		{"one of many appenders wins", suite.appendRace},
		{"concurrent runs stay apart", suite.concurrentRuns},
		{"the inbox is an ordered set", suite.inboxIsASet},
		{"discard removes only what it names", suite.discard},
		{"purge removes only its run", suite.purge},
		{"put compares and swaps", suite.put},
		{"delete compares", suite.delete},
		{"versions never repeat", suite.versionsNeverRepeat},
		{"concurrent updates lose nothing", suite.updateRace},
		{"list selects and orders", suite.list},
		{"list after an absent name", suite.listAfterAbsent},
		{"odd names", suite.oddNames},
		{"empty data", suite.emptyData},
		{"reads go past a megabyte", suite.largeReads},
		{"bad input is refused", suite.badInput},
		{"an ended context writes nothing", suite.endedContext},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := suite{T: t, ctx: t.Context(), store: open(t)}
			defer func() { s.ok(s.store.Close()) }()
			test.run(s)
		})
	}
}

const (
	run   model.RunID = "run"
	other model.RunID = "run2"
	kind              = "kind"
)

type suite struct {
	*testing.T
	ctx   context.Context
	store store.Store
}

func (s suite) ok(err error) {
	s.Helper()
	s.is(err, nil)
}

func (s suite) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s suite) equal(got, want any) {
	s.Helper()
	// Comparing bytes at once is much quicker, and counts nil as empty.
	sameBytes := cmp.Comparer(bytes.Equal)
	emptyLists := cmp.FilterValues(func(x, _ any) bool { _, raw := x.([]byte); return !raw }, cmpopts.EquateEmpty())
	if diff := cmp.Diff(want, got, sameBytes, emptyLists); diff != "" {
		s.Fatalf("(-want +got)\n%.4000s", diff)
	}
}

// together calls do from n goroutines, and returns their errors.
func together(n int, do func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = do(i) })
	}
	group.Wait()
	return errs
}

// oddNames are in the order of their bytes, which is neither a locale's nor UTF-16's.
var oddNames = []string{
	"\x00", " ", "#", "%", "'; DROP TABLE records; --", "*", "../up", "010", "1", "1e3", "A", "_", "a", "a\x00b", "a\n", "a#b", "a/b",
	strings.Repeat("z", 1000), "é", "日本", "\uffee", "😀", "\U0010ffff",
}

func (s suite) oddNames() {
	var items []store.Item
	var records []store.Record
	for _, name := range oddNames {
		item := store.Item{ID: name, Data: []byte(name)}
		s.ok(s.store.Post(s.ctx, run, item))
		items = append(items, item)
		records = append(records, s.create(name, []byte(name)))
	}
	s.wantInbox(run, items...)
	s.wantList(store.Query{Kind: kind}, records...)
	for i, record := range records {
		s.wantRecord(record)
		s.wantList(store.Query{Kind: kind, Prefix: record.Name, Limit: 1}, record)
		s.wantList(store.Query{Kind: kind, After: record.Name}, records[i+1:]...)
	}
	s.ok(s.store.Discard(s.ctx, run, oddNames))
	s.wantInbox(run)
}

func (s suite) emptyData() {
	for id, data := range map[model.RunID][]byte{"nil": nil, "empty": {}} {
		entry, item := store.Entry{Seq: 1, WriteID: "w", Data: data}, store.Item{ID: "i", Data: data}
		s.ok(s.store.Append(s.ctx, id, entry))
		s.wantEntries(id, 1, entry)
		s.ok(s.store.Post(s.ctx, id, item))
		s.wantInbox(id, item)
		s.wantRecord(s.create(string(id), data))
	}
}

func (s suite) largeReads() {
	var entries []store.Entry
	var items []store.Item
	var records []store.Record
	for i := range byte(5) {
		name, data := string('a'+rune(i)), bytes.Repeat([]byte{0xff, i}, store.MaxDataBytes/2)
		entries = append(entries, store.Entry{Seq: uint64(i) + 1, WriteID: name, Data: data})
		items = append(items, store.Item{ID: name, Data: data})
		records = append(records, s.create(name, data))
		s.ok(s.store.Append(s.ctx, run, entries[i]))
		s.ok(s.store.Post(s.ctx, run, items[i]))
	}
	s.wantEntries(run, 1, entries...)
	s.wantInbox(run, items...)
	s.wantList(store.Query{Kind: kind}, records...)
	s.wantList(store.Query{Kind: kind, Limit: 4}, records[:4]...)
	s.wantList(store.Query{Kind: kind, Limit: 4, Descending: true}, records[4], records[3], records[2], records[1])
	s.ok(s.store.Purge(s.ctx, run))
	s.wantEntries(run, 1)
	s.wantInbox(run)
}

func (s suite) badInput() {
	large := make([]byte, store.MaxDataBytes+1)
	put := func(kind, name string, data []byte) error {
		_, err := s.store.Put(s.ctx, store.Record{Key: store.Key{Kind: kind, Name: name}, Data: data})
		return err
	}
	_, listErr := s.store.List(s.ctx, store.Query{Kind: kind, Limit: -1})
	for _, test := range []struct {
		err  error
		want string
	}{
		{s.store.Append(s.ctx, run, store.Entry{Seq: 1, WriteID: "w", Data: large}), "too many"},
		{s.store.Append(s.ctx, run, store.Entry{Seq: 0, WriteID: "w"}), "counts from 1"},
		{s.store.Append(s.ctx, run, store.Entry{Seq: 1}), "write id is empty"},
		{s.store.Post(s.ctx, run, store.Item{ID: "i", Data: large}), "too many"},
		{s.store.Post(s.ctx, run, store.Item{}), "id is empty"},
		{s.store.Purge(s.ctx, ""), "run id is empty"},
		{put(kind, "name", large), "too many"},
		{put("", "name", nil), "kind is empty"},
		{put(kind, "", nil), "name is empty"},
		{put(kind, strings.Repeat("n", 1001), nil), "1001 bytes"},
		{put(kind, "\xff", nil), "UTF-8"},
		{listErr, "limit is -1"},
	} {
		if test.err == nil || !strings.Contains(test.err.Error(), test.want) {
			s.Errorf("got error %v, want one with %q", test.err, test.want)
		}
	}
	s.wantNothing()
}

func (s suite) endedContext() {
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	s.is(s.store.Append(ended, run, entry(1)), context.Canceled)
	s.is(s.store.Post(ended, run, item("i")), context.Canceled)
	_, err := s.store.Put(ended, store.Record{Key: key("name")})
	s.is(err, context.Canceled)
	_, err = s.store.Entries(ended, run, 1)
	s.is(err, context.Canceled)
	s.wantNothing()
}

func (s suite) wantNothing() {
	s.Helper()
	s.wantEntries(run, 0)
	s.wantInbox(run)
	s.wantList(store.Query{Kind: kind})
}

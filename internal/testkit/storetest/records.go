package storetest

import (
	"errors"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/internal/storage/store"
)

func key(name string) store.Key { return store.Key{Kind: kind, Name: name} }

func (s suite) create(name string, data []byte) store.Record {
	s.Helper()
	return s.write(store.Record{Key: key(name), Version: store.Absent, Data: data})
}

// write puts a record, and returns it with its new Version.
func (s suite) write(record store.Record) store.Record {
	s.Helper()
	var err error
	record.Version, err = s.store.Put(s.ctx, record)
	s.ok(err)
	return record
}

func (s suite) wantConflict(record store.Record) {
	s.Helper()
	_, err := s.store.Put(s.ctx, record)
	s.is(err, store.ErrConflict)
}

func (s suite) wantRecord(want store.Record) {
	s.Helper()
	got, err := s.store.Get(s.ctx, want.Key)
	s.ok(err)
	s.equal(got, want)
}

func (s suite) wantAbsent(key store.Key) {
	s.Helper()
	_, err := s.store.Get(s.ctx, key)
	s.is(err, store.ErrNotFound)
}

func (s suite) wantList(query store.Query, want ...store.Record) {
	s.Helper()
	got, err := s.store.List(s.ctx, query)
	if err != nil || len(got) != len(want) {
		s.Fatalf("%+v: got %d records and error %v, want %d records", query, len(got), err, len(want))
	}
	s.equal(got, want)
}

func (s suite) put() {
	s.wantAbsent(key("a"))
	s.wantConflict(store.Record{Key: key("a"), Version: "never written"})
	s.wantAbsent(key("a"))

	first := s.create("a", []byte("first"))
	s.wantRecord(first)
	s.wantAbsent(store.Key{Kind: "other", Name: "a"})
	s.wantConflict(store.Record{Key: key("a"), Version: store.Absent, Data: first.Data})

	second := s.write(store.Record{Key: key("a"), Version: first.Version, Data: []byte("second")})
	s.wantConflict(first)
	s.wantRecord(second)

	s.wantRecord(s.write(store.Record{Key: key("a"), Version: store.Any}))
	s.wantRecord(s.write(store.Record{Key: key("b"), Version: store.Any, Data: []byte("new")}))
}

func (s suite) delete() {
	first := s.create("a", nil)
	second := s.write(first)
	s.is(s.store.Delete(s.ctx, key("a"), first.Version), store.ErrConflict)
	s.is(s.store.Delete(s.ctx, key("a"), store.Absent), store.ErrConflict)
	s.wantRecord(second)

	for _, seen := range []store.Version{second.Version, second.Version, store.Absent, store.Any} {
		s.ok(s.store.Delete(s.ctx, key("a"), seen))
		s.wantAbsent(key("a"))
	}
	s.wantConflict(second)

	s.create("a", nil)
	s.ok(s.store.Delete(s.ctx, key("a"), store.Any))
	s.wantAbsent(key("a"))
}

func (s suite) versionsNeverRepeat() {
	seen := map[store.Version]bool{store.Absent: true, store.Any: true}
	for range 3 {
		first := s.create("a", []byte("same"))
		for _, version := range []store.Version{first.Version, s.write(first).Version} {
			if seen[version] {
				s.Fatalf("version %q is not new", version)
			}
			seen[version] = true
		}
		s.ok(s.store.Delete(s.ctx, key("a"), store.Any))
	}
}

func (s suite) updateRace() {
	const writers = 8
	s.ok(errors.Join(together(writers, func(i int) error {
		for {
			record, err := s.store.Get(s.ctx, key("shared"))
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			record.Key, record.Data = key("shared"), append(record.Data, byte(i))
			if _, err := s.store.Put(s.ctx, record); !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
	})...))
	record, err := s.store.Get(s.ctx, key("shared"))
	s.ok(err)
	slices.Sort(record.Data)
	s.equal(record.Data, []byte{0, 1, 2, 3, 4, 5, 6, 7})
}

func (s suite) list() { s.listAfter("", "a", "b", "b/2", "c") }

// listAfterAbsent is paging when the record that ended a page has been deleted.
func (s suite) listAfterAbsent() { s.listAfter("0", "b/", "b/25", "z") }

// listAfter tries every combination of a query's fields against a plain filter.
func (s suite) listAfter(names ...string) {
	var records []store.Record
	for _, name := range []string{"a", "b", "b/1", "b/2", "b/3", "b0", "c"} {
		records = append(records, s.create(name, []byte(name)))
	}
	s.write(store.Record{Key: store.Key{Kind: kind + "2", Name: "b/1"}})
	s.wantList(store.Query{Kind: "unknown"})

	for _, prefix := range []string{"", "b", "b/", "B", "_", "d"} {
		for _, after := range names {
			for _, limit := range []int{0, 2} {
				for _, descending := range []bool{false, true} {
					query := store.Query{Kind: kind, Prefix: prefix, After: after, Limit: limit, Descending: descending}
					s.wantList(query, matching(records, query)...)
				}
			}
		}
	}
}

func matching(sorted []store.Record, query store.Query) []store.Record {
	records, onward := slices.Clone(sorted), 1
	if query.Descending {
		slices.Reverse(records)
		onward = -1
	}
	records = slices.DeleteFunc(records, func(r store.Record) bool {
		return !strings.HasPrefix(r.Name, query.Prefix) || query.After != "" && strings.Compare(r.Name, query.After) != onward
	})
	if query.Limit > 0 {
		records = records[:min(query.Limit, len(records))]
	}
	return records
}

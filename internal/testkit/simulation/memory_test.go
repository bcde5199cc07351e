package simulation

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// memory is a store and a blob store that needs no real time, so a virtual clock can run over it.
type memory struct {
	mu      sync.Mutex
	entries map[model.RunID][]store.Entry
	inboxes map[model.RunID]map[string][]byte
	records map[store.Key]store.Record
	blobs   map[string][]byte
	writes  int
	// unfenced lets an append replace what another driver wrote.
	unfenced bool
}

func newMemory() *memory {
	return &memory{
		entries: map[model.RunID][]store.Entry{}, inboxes: map[model.RunID]map[string][]byte{},
		records: map[store.Key]store.Record{}, blobs: map[string][]byte{},
	}
}

func (m *memory) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *memory) Append(_ context.Context, run model.RunID, entry store.Entry) error {
	defer m.lock()()
	switch entries := m.entries[run]; {
	case entry.Seq > uint64(len(entries)) || m.unfenced && entry.Seq > 1:
		m.entries[run] = append(entries[:entry.Seq-1], entry)
	case entries[entry.Seq-1].WriteID != entry.WriteID:
		return store.ErrConflict
	}
	return nil
}

func (m *memory) Entries(_ context.Context, run model.RunID, from uint64) ([]store.Entry, error) {
	defer m.lock()()
	entries := m.entries[run]
	return slices.Clone(entries[min(max(int(from), 1)-1, len(entries)):]), nil
}

func (m *memory) Post(_ context.Context, run model.RunID, item store.Item) error {
	defer m.lock()()
	if m.inboxes[run] == nil {
		m.inboxes[run] = map[string][]byte{}
	}
	m.inboxes[run][item.ID] = item.Data
	return nil
}

func (m *memory) Inbox(_ context.Context, run model.RunID) (items []store.Item, _ error) {
	defer m.lock()()
	for _, id := range slices.Sorted(maps.Keys(m.inboxes[run])) {
		items = append(items, store.Item{ID: id, Data: m.inboxes[run][id]})
	}
	return items, nil
}

func (m *memory) Discard(_ context.Context, run model.RunID, ids []string) error {
	defer m.lock()()
	for _, id := range ids {
		delete(m.inboxes[run], id)
	}
	return nil
}

func (m *memory) Purge(_ context.Context, run model.RunID) error {
	defer m.lock()()
	delete(m.entries, run)
	delete(m.inboxes, run)
	return nil
}

func (m *memory) Get(_ context.Context, key store.Key) (store.Record, error) {
	defer m.lock()()
	if record, ok := m.records[key]; ok {
		return record, nil
	}
	return store.Record{}, store.ErrNotFound
}

func (m *memory) Put(_ context.Context, record store.Record) (store.Version, error) {
	defer m.lock()()
	if record.Version != store.Any && record.Version != m.records[record.Key].Version {
		return "", store.ErrConflict
	}
	m.writes++
	record.Version = store.Version(strconv.Itoa(m.writes))
	m.records[record.Key] = record
	return record.Version, nil
}

func (m *memory) Delete(_ context.Context, key store.Key, seen store.Version) error {
	defer m.lock()()
	if stored, ok := m.records[key]; ok && seen != store.Any && seen != stored.Version {
		return store.ErrConflict
	}
	delete(m.records, key)
	return nil
}

func (m *memory) List(_ context.Context, query store.Query) (records []store.Record, _ error) {
	defer m.lock()()
	sign := 1
	if query.Descending {
		sign = -1
	}
	for key, record := range m.records {
		if key.Kind == query.Kind && strings.HasPrefix(key.Name, query.Prefix) && (query.After == "" || sign*strings.Compare(key.Name, query.After) > 0) {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b store.Record) int { return sign * strings.Compare(a.Name, b.Name) })
	if query.Limit > 0 {
		records = records[:min(len(records), query.Limit)]
	}
	return records, nil
}

func (m *memory) Close() error { return nil }

// memoryBlobs is the same memory as a blob.Store.
type memoryBlobs struct{ m *memory }

func (b memoryBlobs) Put(_ context.Context, key string, body io.ReadSeeker) error {
	if !fs.ValidPath(key) {
		return fs.ErrInvalid
	}
	data, err := io.ReadAll(body)
	defer b.m.lock()()
	b.m.blobs[key] = data
	return err
}

func (b memoryBlobs) Get(_ context.Context, key string) (io.ReadCloser, error) {
	defer b.m.lock()()
	if data, ok := b.m.blobs[key]; ok {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return nil, blob.ErrNotFound
}

func (b memoryBlobs) List(_ context.Context, prefix string) ([]string, error) {
	defer b.m.lock()()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.m.blobs)), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}

func (b memoryBlobs) DeleteAll(_ context.Context, prefix string) error {
	defer b.m.lock()()
	maps.DeleteFunc(b.m.blobs, func(key string, _ []byte) bool { return strings.HasPrefix(key, prefix) })
	return nil
}

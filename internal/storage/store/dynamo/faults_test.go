package dynamo

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/store"
)

// testFaults puts proxies that misbehave before the endpoints that start returns.
func testFaults(t *testing.T, start func(*testing.T) string) {
	t.Run("lost replies", func(t *testing.T) { testLostReplies(t, start(t)) })
	t.Run("unprocessed items", func(t *testing.T) { testUnprocessedItems(t, start(t)) })
}

func connectThrough(t *testing.T, endpoint string, proxy func(w http.ResponseWriter, r *http.Request, table http.Handler)) *Store {
	target, err := url.Parse(endpoint)
	must(t, err)
	table := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy(w, r, table) }))
	t.Cleanup(server.Close)
	return connect(t, server.URL)
}

func testLostReplies(t *testing.T, endpoint string) {
	var armed atomic.Bool
	s := connectThrough(t, endpoint, func(w http.ResponseWriter, r *http.Request, table http.Handler) {
		if armed.Swap(false) {
			table.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		table.ServeHTTP(w, r)
	})
	loseReply := func(want error, write func() error) {
		t.Helper()
		armed.Store(true)
		if err := write(); !errors.Is(err, want) || armed.Load() {
			t.Fatalf("got %v, want %v after a lost reply", err, want)
		}
	}
	ctx := t.Context()
	loseReply(nil, func() error { return s.Append(ctx, "run", store.Entry{Seq: 1, WriteID: "mine"}) })
	loseReply(store.ErrConflict, func() error { return s.Append(ctx, "run", store.Entry{Seq: 1, WriteID: "theirs"}) })

	record := store.Record{Key: store.Key{Kind: "kind", Name: "name"}}
	for range 2 { // The first creates it, and the second replaces it.
		stale := record
		loseReply(nil, func() (err error) { record.Version, err = s.Put(ctx, record); return err })
		loseReply(store.ErrConflict, func() error { _, err := s.Put(ctx, stale); return err })
		if stored, err := s.Get(ctx, record.Key); err != nil || stored.Version != record.Version {
			t.Fatalf("stored %+v, %v; want version %q", stored, err, record.Version)
		}
	}
	loseReply(nil, func() error { return s.Delete(ctx, record.Key, record.Version) })
}

// testUnprocessedItems has a table that takes only the first write of each batch.
func testUnprocessedItems(t *testing.T, endpoint string) {
	type writes = map[string][]json.RawMessage
	name := tableOf(t)
	s := connectThrough(t, endpoint, func(w http.ResponseWriter, r *http.Request, table http.Handler) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), "BatchWriteItem") {
			table.ServeHTTP(w, r)
			return
		}
		var input struct{ RequestItems writes }
		if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
			t.Error(err)
		}
		batch := input.RequestItems[name]
		first, _ := json.Marshal(map[string]writes{"RequestItems": {name: batch[:1]}})
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(first)), int64(len(first))
		table.ServeHTTP(httptest.NewRecorder(), r)
		_ = json.NewEncoder(w).Encode(map[string]writes{"UnprocessedItems": {name: batch[1:]}})
	})
	ids := []string{"a", "b", "c"}
	for _, id := range ids {
		must(t, s.Post(t.Context(), "run", store.Item{ID: id}))
	}
	must(t, s.Discard(t.Context(), "run", ids))
	if left, err := s.Inbox(t.Context(), "run"); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

//go:build aws

package endtoend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

// site answers /echo/WORD with the word. It holds the first /hold/WORD until its caller has gone.
type site struct {
	url string

	mu sync.Mutex
	// keys has the Idempotency-Key of each request for a word.
	keys map[string][]string
	gone map[string]bool
}

func newSite(t *testing.T) *site {
	s := &site{keys: map[string][]string{}, gone: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		word := path.Base(r.URL.Path)
		s.mu.Lock()
		s.keys[word] = append(s.keys[word], r.Header.Get("Idempotency-Key"))
		first := len(s.keys[word]) == 1
		s.mu.Unlock()
		if first && strings.HasPrefix(r.URL.Path, "/hold/") {
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			s.mu.Lock()
			s.gone[word] = true
			s.mu.Unlock()
		}
		fmt.Fprint(w, word)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) requests(word string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[word]
}

func (s *site) awaitHeld(t *testing.T, word string) {
	t.Helper()
	emulator.Eventually(t, "a request for "+word, func() bool { return len(s.requests(word)) > 0 })
}

// awaitGone waits until the caller that was held has hung up, and forgets it.
func (s *site) awaitGone(t *testing.T, word string) {
	t.Helper()
	emulator.Eventually(t, "the end of the step that asked for "+word, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		gone := s.gone[word]
		if gone {
			delete(s.gone, word)
			delete(s.keys, word)
		}
		return gone
	})
}

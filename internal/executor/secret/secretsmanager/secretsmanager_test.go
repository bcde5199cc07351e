package secretsmanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/internal/executor/awsconfig"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func newSource(t *testing.T) (*Source, *atomic.Int32) {
	stored := map[string]string{"stile/db": `{"password": "hunter2", "port": 5432}`, "stile/plain": "hunter2"}
	calls := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		var input struct{ SecretID string }
		_ = json.NewDecoder(r.Body).Decode(&input)
		if text, ok := stored[input.SecretID]; ok {
			fmt.Fprintf(w, `{"SecretString": %q}`, text)
		} else if input.SecretID == "stile/denied" {
			http.Error(w, `{"__type": "AccessDeniedException"}`, http.StatusBadRequest)
		} else {
			http.Error(w, `{"__type": "ResourceNotFoundException"}`, http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	testenv.UseAWS(t, server.URL)
	config, err := awsconfig.Lazy()(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return New(config, "stile/"), calls
}

func TestReadsAreSharedAndExpire(t *testing.T) {
	source, calls := newSource(t)
	now := time.Now()
	source.now = func() time.Time { return now }
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			got, err := source.All(t.Context(), "db")
			if diff := cmp.Diff(map[string]string{"password": "hunter2", "port": "5432"}, got); diff != "" {
				t.Error(diff, err)
			}
			clear(got)
		})
	}
	all.Wait()
	now = now.Add(maxAge)
	if got, err := source.Get(t.Context(), "db", "password"); got != "hunter2" || calls.Load() != 2 {
		t.Errorf("got %q, %v after %d calls, want 2", got, err, calls.Load())
	}
}

func TestErrors(t *testing.T) {
	source, _ := newSource(t)
	for name, want := range map[string]string{
		"db":      `secret not found: add the key "k" to the JSON object in the Secrets Manager secret "stile/db"`,
		"absent":  `secret not found: create the Secrets Manager secret "stile/absent", holding {"k": "..."}`,
		"plain":   "must hold a JSON object",
		"denied":  "AccessDeniedException",
		"../root": "cannot name a secret",
	} {
		_, err := source.Get(t.Context(), name, "k")
		text := fmt.Sprint(err)
		if !strings.Contains(text, want) || strings.Contains(text, "hunter2") || errors.Is(err, secret.ErrNotFound) != strings.Contains(want, "not found") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

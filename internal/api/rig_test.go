package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/api/client"
	"github.com/stile-workflows/stile/internal/home/laptop"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
)

// mostBytes is what fits Lambda's 6 MB however the response is wrapped.
const mostBytes = 3 << 20

// rig is the API on a laptop's home. The bearer token lists the caller's permissions; none is all.
type rig struct {
	*testing.T
	*client.Client
	home *laptop.Home
	url  string
	// cold gives each request a service that has read nothing, as a new instance of a function has.
	cold bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t}
	var err error
	environ := []string{"PATH=" + os.Getenv("PATH"), "WORK=" + t.TempDir(), "STILE_SECRET_SHOP__TOKEN=hunter2"}
	r.home, err = laptop.Open(laptop.Config{Dir: t.TempDir(), Environ: environ})
	r.must(err)
	t.Cleanup(func() { r.must(r.home.Close()) })
	warm := api.New(api.Config{Service: r.home.Service})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		handler, caller := warm, api.Caller{Name: "the-caller", Permissions: api.Permissions}
		if r.cold {
			handler = api.New(api.Config{Service: service.New(service.Config{Runs: r.home.Journals(), Home: r.home})})
		}
		if token := request.Header.Get("Authorization"); token != "" {
			caller.Permissions = slices.DeleteFunc(slices.Clone(api.Permissions), func(p api.Permission) bool { return !strings.Contains(token, string(p)) })
		}
		measured := &measurer{ResponseWriter: w}
		handler.ServeHTTP(measured, request.WithContext(api.WithCaller(request.Context(), caller)))
		if measured.bytes > mostBytes {
			t.Errorf("%s answered with %d bytes", request.URL, measured.bytes)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	r.Client = r.as("")
	return r
}

type measurer struct {
	http.ResponseWriter
	bytes int
}

func (m *measurer) Write(p []byte) (int, error) {
	m.bytes += len(p)
	return m.ResponseWriter.Write(p)
}

func (r *rig) as(permissions string) *client.Client {
	c, err := client.New(client.Config{Endpoint: r.url, Token: permissions, Backoff: time.Millisecond})
	r.must(err)
	return c
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

type answer struct {
	*http.Response
	text string
}

// call makes a request such as "GET /v1/runs", with headers that are names and values in turn.
func (r *rig) call(what, body string, headers ...string) answer {
	r.Helper()
	method, path, _ := strings.Cut(what, " ")
	request, err := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	return answer{response, string(text)}
}

func (r *rig) expect(a answer, status int, texts ...string) answer {
	r.Helper()
	if a.StatusCode != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(a.text, text) }) {
		r.Errorf("%s %s: %d %.1000s\nwant %d with %q", a.Request.Method, a.Request.URL.RequestURI(), a.StatusCode, a.text, status, texts)
	}
	var problem api.Error
	if status >= 400 && (a.Header.Get("Content-Type") != "application/problem+json" || json.Unmarshal([]byte(a.text), &problem) != nil || problem.Status != status) {
		r.Errorf("%s: not a problem document: %s %s", a.Request.URL, a.Header.Get("Content-Type"), a.text)
	}
	return a
}

func workflow(spec string) string {
	return "apiVersion: stile/v1\nkind: Workflow\nmetadata: {name: w}\nspec:\n  entrypoint: main" + spec
}

// start starts a run named w.
func (r *rig) start(spec string) {
	r.Helper()
	_, err := r.Submit(r.Context(), runs.Submission{File: model.File{Name: "w.yaml", Data: []byte(workflow(spec))}})
	r.must(err)
}

func (r *rig) await(name string, reached func(*view.Run) bool) *view.Run {
	r.Helper()
	feed, run := runs.Follow(r.home, name, runs.NodePage{}), &view.Run{}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		changes, err := feed(r.Context())
		r.must(err)
		run.Merge(changes)
		if reached(run) {
			return run
		}
	}
	r.Fatalf("run %s stays at %+v", name, run.Status.Verdict)
	return nil
}

func ended(run *view.Run) bool { return run.Status.Phase.Terminal() }

func asking(run *view.Run) bool {
	return slices.ContainsFunc(run.Ordered(), func(n *view.Node) bool { return n.Approval != nil })
}

func asJSON(t *testing.T, run *view.Run) string {
	text, err := json.Marshal(run)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

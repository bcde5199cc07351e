package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/api/client"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/journal"
)

// expectSameRun compares sizes, not documents, when it fails: they are too large to print.
func (r *rig) expectSameRun(name string) *view.Run {
	r.Helper()
	want := r.await(name, ended)
	got, err := runs.Follow(r, name, runs.NodePage{})(r.Context())
	r.must(err)
	if asJSON(r.T, got) != asJSON(r.T, want) {
		r.Errorf("through the API the run has %d nodes in %d bytes, want %d in %d", len(got.Status.Nodes), view.Size(got), len(want.Status.Nodes), view.Size(want))
	}
	return got
}

func TestAWideRunComesInPagesThatFit(t *testing.T) {
	r := newRig(t)
	r.start(`
  templates:
  - {name: main, steps: [[{name: each, template: gate, when: "false", withSequence: {count: "12000"}}]]}
  - {name: gate, suspend: {}}`)
	if run := r.expectSameRun("w"); run.Status.Counts.Skipped != 12_000 {
		t.Errorf("got %+v", run.Status)
	}
}

func TestLargeValuesAreCutAndHaveTheirOwnRoute(t *testing.T) {
	r := newRig(t)
	r.start(`
  templates:
  - name: main
    container: {command: [sh, -c, 'seq 600000 > big']}
    outputs: {parameters: [{name: big, globalName: big, valueFrom: {path: big}}]}`)
	value := r.expectSameRun("w").Status.Outputs.Parameters[0].Value
	if page := r.expect(r.call("GET /v1/runs/w", ""), 200); strings.Count(page.text, `"truncated":true`) != 2 {
		t.Errorf("the run and its node are not both marked: %.300s", page.text)
	}
	const path = "GET /v1/runs/w/value?node=w&path=outputs.parameters.big"
	r.expect(r.call(path, ""), 400, "Range")
	r.expect(r.call(path, "", "Range", "bytes=0-,0-"), 400)
	first := r.expect(r.call(path, "", "Range", "bytes=0-"), 206)
	rest := r.expect(r.call(path, "", "Range", fmt.Sprintf("bytes=%d-", len(first.text))), 206)
	if first.text+rest.text != value || !strings.HasSuffix(value, "\n600000") {
		t.Errorf("the parts have %d and %d bytes of %d", len(first.text), len(rest.text), len(value))
	}
}

func TestAListIsPagedByBytes(t *testing.T) {
	r := newRig(t)
	for range 12 {
		_, err := r.Submit(t.Context(), runs.Submission{
			File:   model.File{Name: "w.yaml", Data: []byte(workflow(echo))},
			Labels: map[string]string{"long": strings.Repeat("\x01", 60_000)},
		})
		r.must(err)
	}
	names := map[string]bool{}
	for filter, more := (runs.Filter{}), true; more; more = filter.After != "" {
		page, err := r.Runs(t.Context(), filter)
		r.must(err)
		for _, run := range page.Items {
			names[run.Metadata.Name] = true
		}
		filter.After = page.Continue
	}
	if len(names) != 12 {
		t.Errorf("got %v", names)
	}
}

// linking is a blob store whose blobs are at a URL.
type linking struct {
	blob.Store
	url string
}

func (l linking) PresignGet(_ context.Context, key string, _ time.Duration) (string, error) {
	return l.url + "/" + key, nil
}

func TestArtifactsComeOnlyFromOurOwnStore(t *testing.T) {
	r := newRig(t)
	blobs := r.home.Journals().Blobs
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut {
			return
		}
		content, err := blobs.Get(request.Context(), request.URL.Path[1:])
		if err != nil || request.Header.Get("Authorization") != "" {
			t.Errorf("%s was asked for, with the headers %v", request.URL, request.Header)
			return
		}
		defer content.Close()
		_, _ = content.(*os.File).WriteTo(w)
	}))
	defer elsewhere.Close()
	r.start(`
  templates:
  - name: main
    container: {command: [sh, -c, 'seq 600000 > big']}
    outputs:
      artifacts:
      - {name: ours, path: big, archive: {none: {}}}
      - {name: theirs, path: big, archive: {none: {}}, http: {url: "` + elsewhere.URL + `/theirs"}}`)
	r.await("w", ended)

	storage := r.home.Journals().Storage
	storage.Blobs = linking{blobs, elsewhere.URL}
	redirecting := httptest.NewServer(api.RequireToken("secret", api.Caller{Name: "x", Permissions: api.Permissions},
		api.New(api.Config{Service: service.New(service.Config{Runs: journal.New(storage), Home: r.home})})))
	defer redirecting.Close()
	redirected, err := client.New(client.Config{Endpoint: redirecting.URL, Token: "secret"})
	r.must(err)

	for _, c := range []*client.Client{r.Client, redirected} {
		path, ref := filepath.Join(t.TempDir(), "copy"), runs.ArtifactRef{NodeRef: runs.NodeRef{Node: "w"}, Name: "ours"}
		r.must(c.FetchArtifact(t.Context(), "w", ref, path))
		if text, _ := os.ReadFile(path); strings.Count(string(text), "\n") != 600_000 || !strings.HasSuffix(string(text), "\n600000\n") {
			t.Errorf("the copy has %d bytes", len(text))
		}
		ref.Name = "theirs"
		if err := c.FetchArtifact(t.Context(), "w", ref, path); !errors.Is(err, runs.ErrConflict) {
			t.Errorf("an artifact that is kept elsewhere gave %v", err)
		}
	}
}

func TestASealedArtifactIsOpenedButNeverLinkedTo(t *testing.T) {
	r := newRig(t)
	r.start(`
  templates:
  - name: main
    container:
      command: [sh, -c, 'echo "$TOKEN" > small; seq 600000 | cat small - > big']
      env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: shop, key: token}}}]
    outputs:
      artifacts:
      - {name: small, path: small, archive: {none: {}}}
      - {name: big, path: big, archive: {none: {}}}
      - {name: small-shared, path: small, archive: {none: {}}, s3: {key: small}}
      - {name: big-shared, path: big, archive: {none: {}}, s3: {key: big}}`)
	r.await("w", ended)
	path := filepath.Join(t.TempDir(), "copy")
	r.must(r.FetchArtifact(t.Context(), "w", runs.ArtifactRef{NodeRef: runs.NodeRef{Node: "w"}, Name: "small-shared"}, path))
	if text, _ := os.ReadFile(path); string(text) != "hunter2\n" {
		t.Errorf("the copy is %q", text)
	}
	r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=big", "", "Range", "bytes=0-9"), 206, "hunter2\n1\n")
	if described := r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=big&blobs=true", ""), 200); strings.Contains(described.text, "hunter2") {
		t.Errorf("its description is %s", described.text)
	}

	storage := r.home.Journals().Storage
	storage.Blobs = linking{storage.Blobs, "http://127.0.0.1:1"}
	linker := httptest.NewServer(api.RequireToken("secret", api.Caller{Name: "x", Permissions: api.Permissions},
		api.New(api.Config{Service: service.New(service.Config{Runs: journal.New(storage), Home: r.home})})))
	defer linker.Close()
	r.url = linker.URL
	r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=small", "", "Authorization", "Bearer secret"), 200, "hunter2\n")
	r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=big", "", "Authorization", "Bearer secret"), 409, "stile cp")
	r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=small-shared", "", "Authorization", "Bearer secret"), 200, "hunter2\n")
	r.expect(r.call("GET /v1/runs/w/artifact?node=w&name=big-shared", "", "Authorization", "Bearer secret"), 409, "stile cp")
}

// A long log, many short ones, a step whose handler outlasts it, and an approval before the last.
const talkative = `
  templates:
  - name: main
    steps:
    - - {name: long, template: sh, arguments: {parameters: [{name: s, value: 'seq 300000; sleep 0.2; seq 5'}]}}
      - {name: short, template: sh, withSequence: {count: "20"}, arguments: {parameters: [{name: s, value: 'echo {{item}}'}]}}
      - {name: handled, template: sh, hooks: {exit: {template: gate}}, arguments: {parameters: [{name: s, value: echo handled}]}}
    - [{name: last, template: sh, arguments: {parameters: [{name: s, value: 'echo last; [ -e "$WORK/once" ] || ! touch "$WORK/once"'}]}}]
  - {name: sh, inputs: {parameters: [{name: s}]}, container: {command: [sh, -c, "{{inputs.parameters.s}}"]}}
  - {name: gate, suspend: {}}`

func TestFollowersMissNothingAndSeeNothingTwice(t *testing.T) {
	for _, cold := range []bool{false, true} {
		t.Run(fmt.Sprint("cold=", cold), func(t *testing.T) {
			r := newRig(t)
			r.cold = cold
			r.start(talkative)
			feed, followed := runs.Follow(r, "w", runs.NodePage{Limit: 10}), &view.Run{}
			query, printed := runs.LogQuery{Follow: true}, map[string]string{}
			deadline := time.Now().Add(2 * time.Minute)
			look := func() (more bool) {
				if time.Now().After(deadline) {
					t.Fatalf("the followers stay at %+v", followed.Status)
				}
				changes, err := feed(t.Context())
				r.must(err)
				followed.Merge(changes)
				page, err := r.LogPage(t.Context(), "w", query)
				r.must(err)
				for _, chunk := range page.Items {
					printed[chunk.Node] += chunk.Text
				}
				query.Continue = page.Continue
				return page.Continue != ""
			}
			for !asking(followed) || printed["w[0].handled"] == "" || !strings.HasSuffix(printed["w[0].long"], "300000\n1\n2\n3\n4\n5\n") {
				look()
			}
			look()
			if changes, err := feed(t.Context()); err != nil || len(changes.Status.Nodes) > 21 {
				t.Errorf("a look at a run that hardly changed gave %d nodes, %v", len(changes.Status.Nodes), err)
			}

			// It fails and is retried while the followers look away.
			for _, next := range []func() error{r.approve, r.retry} {
				r.must(next())
				r.await("w", func(run *view.Run) bool { return ended(run) || run.Status.Try == 2 && asking(run) })
			}
			if run := r.await("w", func(run *view.Run) bool { return ended(run) || asking(run) }); !ended(run) {
				r.must(r.approve())
			}
			whole := r.await("w", ended)
			for look() {
			}
			if diff := cmp.Diff(asJSON(t, whole), asJSON(t, followed)); diff != "" || whole.Status.Try != 2 {
				t.Errorf("in try %d: %s", whole.Status.Try, diff)
			}
			want := map[string]string{}
			for try := 1; try <= 2; try++ {
				for chunk, err := range runs.ReadLogs(t.Context(), r, "w", runs.LogQuery{Try: try}, 0) {
					r.must(err)
					want[chunk.Node] += chunk.Text
				}
			}
			for node, text := range want {
				if printed[node] != text {
					t.Errorf("%s: followed %d bytes, want %d", node, len(printed[node]), len(text))
				}
			}
			if want["w[1].last"] != "last\nlast\n" || strings.Count(want["w[0].long"], "\n") != 2*300_005 {
				t.Errorf("the last step printed %q, and the long one %d bytes", want["w[1].last"], len(want["w[0].long"]))
			}
		})
	}
}

func (r *rig) approve() error {
	_, err := r.Approve(r.Context(), "w", runs.Approval{})
	return err
}

func (r *rig) retry() error {
	_, err := r.home.Retry(r.Context(), "w", runs.RetryRequest{})
	return err
}

package httpstep_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/httpstep"
	"github.com/stile-workflows/stile/internal/executor/netguard"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

var tokenHeader = []model.Header{{Name: "X-Token", Secret: &model.KeyRef{Name: "api", Key: "token"}}}

func newExecutor() *httpstep.Executor {
	return httpstep.New(httpstep.Config{Secrets: secret.Static{"api": {"token": "hunter2\n"}}})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func task(step model.HTTP) *model.Task {
	return &model.Task{Run: "run", Node: 7, Action: model.Action{HTTP: &step}}
}

func expect(t *testing.T, got model.Result, phase model.Phase, reason model.Reason, text string) {
	t.Helper()
	said := got.Message
	if got.Phase == model.Succeeded {
		said = *got.Outputs.Result
	}
	if got.Phase != phase || got.Reason != reason || !strings.Contains(said, text) || strings.Contains(got.Message, "hunter2") {
		t.Errorf("got %s %s %q, want %s %s %q", got.Phase, got.Reason, said, phase, reason, text)
	}
	if strings.Contains(said, "hunter2") && len(got.Outputs.Secrets) != 1 {
		t.Errorf("the result %q is said to hold %q", said, got.Outputs.Secrets)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("X-Echo", r.Header.Get("X-Token"))
	if r.URL.Path == "/teapot" {
		w.WriteHeader(http.StatusTeapot)
	}
	fmt.Fprintf(w, "%s key=%s body=%s token=%s. host=%s", r.Method, r.Header.Values("Idempotency-Key"), body, r.Header.Get("X-Token"), r.Host)
}

func TestAnswers(t *testing.T) {
	url := serve(t, echo)
	for name, c := range map[string]struct {
		step model.HTTP
		want string
	}{
		"GET by default": {model.HTTP{URL: url}, "GET key=[run-7] body= "},
		"a body":         {model.HTTP{URL: url, Method: "post", Body: "hi"}, "POST key=[run-7] body=hi "},
		"the user's key": {model.HTTP{URL: url, Headers: []model.Header{{Name: "idempotency-key", Value: "mine"}}}, "key=[mine]"},
		"a host":         {model.HTTP{URL: url, Headers: []model.Header{{Name: "host", Value: "shop.test"}}}, "host=shop.test"},
		"not UTF-8":      {model.HTTP{URL: url, Method: "PUT", Body: "caf\xe9"}, "body=caf\xe9 "},
		"a secret":       {model.HTTP{URL: url, Headers: tokenHeader}, "token=hunter2."},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, newExecutor().Execute(t.Context(), task(c.step), nil), model.Succeeded, model.ReasonCompleted, c.want)
		})
	}
}

func TestStatus(t *testing.T) {
	step := model.HTTP{URL: serve(t, echo) + "/teapot", Headers: tokenHeader}
	got := newExecutor().Execute(t.Context(), task(step), nil)
	expect(t, got, model.Failed, model.ReasonBadResponse, "418: GET")

	step.SuccessCondition = "response.statusCode == 418"
	got = newExecutor().Execute(t.Context(), task(step), nil)
	expect(t, got, model.Succeeded, model.ReasonCompleted, "GET")
	if got.Response.StatusCode != http.StatusTeapot || got.Response.Headers["X-Echo"][0] != "hunter2" || len(got.Outputs.Secrets) != 1 {
		t.Errorf("got %+v", got.Response)
	}
}

func TestFaults(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/large":
			_, _ = w.Write(make([]byte, model.MaxValueBytes+1))
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/short":
			w.Header().Set("Content-Length", "10")
		default:
			panic(http.ErrAbortHandler)
		}
	})
	absent := []model.Header{{Name: "A", Secret: &model.KeyRef{Name: "no", Key: "such"}}}
	for name, c := range map[string]struct {
		step   model.HTTP
		reason model.Reason
		want   string
	}{
		"too large":    {model.HTTP{URL: url + "/large"}, model.ReasonLimitExceeded, "16 MiB"},
		"a loop":       {model.HTTP{URL: url + "/loop"}, model.ReasonBadResponse, "10 redirects"},
		"cut short":    {model.HTTP{URL: url + "/short"}, model.ReasonTransient, "unexpected EOF"},
		"dropped":      {model.HTTP{URL: strings.Replace(url, "//", "//me:hunter2@", 1) + "/x?sig=hunter2"}, model.ReasonTransient, url + "/x"},
		"no scheme":    {model.HTTP{URL: "shop/orders"}, model.ReasonCannotStart, "http://"},
		"a bad URL":    {model.HTTP{URL: url + "/%zz?sig=hunter2"}, model.ReasonCannotStart, "escape"},
		"no secret":    {model.HTTP{URL: url, Headers: absent}, model.ReasonCannotStart, "secret not found"},
		"a line break": {model.HTTP{URL: url, Headers: []model.Header{{Name: "A", Value: "b\r\nC: d"}}}, model.ReasonCannotStart, "line break"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, newExecutor().Execute(t.Context(), task(c.step), nil), model.Error, c.reason, c.want)
		})
	}
	guarded := httpstep.New(httpstep.Config{Transport: netguard.Transport()})
	for _, insecure := range []bool{false, true} {
		expect(t, guarded.Execute(t.Context(), task(model.HTTP{URL: url, Insecure: insecure}), nil), model.Error, model.ReasonCannotStart, "loopback")
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	e := newExecutor()
	expect(t, e.Execute(t.Context(), task(model.HTTP{URL: server.URL, Insecure: true}), nil), model.Succeeded, model.ReasonCompleted, "HTTP/1.1")
	expect(t, e.Execute(t.Context(), task(model.HTTP{URL: server.URL}), nil), model.Error, model.ReasonCannotStart, "certificate")
	trusting := httpstep.New(httpstep.Config{Transport: server.Client().Transport.(*http.Transport)})
	expect(t, trusting.Execute(t.Context(), task(model.HTTP{URL: server.URL}), nil), model.Succeeded, model.ReasonCompleted, "HTTP/1.1")
}

func TestTimeoutAndStop(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stop" {
			stop()
		}
		<-r.Context().Done()
	})
	slow := task(model.HTTP{URL: url})
	slow.Timeout = 20 * time.Millisecond
	expect(t, newExecutor().Execute(ctx, slow, nil), model.Failed, model.ReasonTimedOut, "20ms")
	expect(t, newExecutor().Execute(ctx, task(model.HTTP{URL: url + "/stop"}), nil), model.Failed, model.ReasonStopped, "stopped")
}

func TestRedirectKeepsSecretsAtTheirHost(t *testing.T) {
	elsewhere := serve(t, echo)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		echo(w, r)
	})
	for to, want := range map[string]string{"/here": "body=hi token=hunter2.", elsewhere: "body=hi token=."} {
		step := model.HTTP{Method: "POST", URL: url + "/?to=" + to, Body: "hi", Headers: tokenHeader}
		expect(t, newExecutor().Execute(t.Context(), task(step), nil), model.Succeeded, model.ReasonCompleted, want)
	}
}

func TestNeverReplays(t *testing.T) {
	for _, step := range []model.HTTP{{Method: "GET"}, {Method: "POST"}, {Method: "POST", Body: "x"}, {Method: "DELETE"}} {
		var dropped atomic.Int32
		var answered sync.Map
		step.URL = serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if _, reused := answered.LoadOrStore(r.RemoteAddr, true); reused {
				dropped.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		// A replay would succeed, on a new connection.
		e := newExecutor()
		expect(t, e.Execute(t.Context(), task(step), nil), model.Succeeded, model.ReasonCompleted, "")
		expect(t, e.Execute(t.Context(), task(step), nil), model.Error, model.ReasonTransient, "may have acted")
		if dropped.Load() != 1 {
			t.Errorf("%+v: %d requests came on a reused connection, want 1", step, dropped.Load())
		}
	}
}

package gogit

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/artifact"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// origin is a repository whose file f holds the name of each ref.
type origin struct {
	*testing.T
	dir string
}

func newOrigin(t *testing.T) origin {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	o := origin{t, t.TempDir()}
	o.git("init", "--initial-branch=work")
	o.git("config", "uploadpack.allowReachableSHA1InWant", "true")
	for _, name := range []string{"tags/v1", "heads/dev", "pull/1/head", "heads/main"} {
		if err := os.WriteFile(filepath.Join(o.dir, "f"), []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
		o.git("add", "f")
		o.git("commit", "-m", name)
		o.git("update-ref", "refs/"+name, "HEAD")
	}
	o.git("checkout", "main")
	return o
}

func (o origin) git(args ...string) string {
	args = append([]string{"-C", o.dir, "-c", "user.name=t", "-c", "user.email=t@t"}, args...)
	out, err := exec.Command(testenv.Tool(o.T, "git"), args...).CombinedOutput()
	if err != nil {
		o.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// serve returns a URL at which only ada can fetch it.
func (o origin) serve() string {
	backend := &cgi.Handler{
		Path: testenv.Tool(o.T, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(o.dir), "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	o.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(o.dir)
}

func (o origin) linkSubmodule(url string) {
	o.git("config", "--file=.gitmodules", "submodule.sub.path", "sub")
	o.git("config", "--file=.gitmodules", "submodule.sub.url", url)
	o.git("update-index", "--add", "--cacheinfo", "160000,"+o.git("rev-parse", "v1")+",sub", ".gitmodules")
	o.git("commit", "-m", "link")
}

// read returns a file of a checkout.
func read(t *testing.T, l model.GitLocation, name string) (string, error) {
	dest := filepath.Join(t.TempDir(), "src")
	network := &http.Transport{DialContext: new(net.Dialer).DialContext}
	err := CheckOut(t.Context(), artifact.Checkout{GitLocation: l, Username: "ada", Password: "hunter2", Network: network, Dest: dest})
	content, _ := os.ReadFile(filepath.Join(dest, name))
	return string(content), err
}

func TestRevisions(t *testing.T) {
	o := newOrigin(t)
	url := o.serve()
	for _, c := range []struct {
		l    model.GitLocation
		want string
	}{
		{model.GitLocation{}, "heads/main"},
		{model.GitLocation{Revision: "HEAD"}, "heads/main"},
		{model.GitLocation{Revision: "dev"}, "heads/dev"},
		{model.GitLocation{Revision: "v1"}, "tags/v1"},
		{model.GitLocation{Revision: "v1", Depth: 1}, "tags/v1"},
		{model.GitLocation{Revision: "refs/pull/1/head"}, "pull/1/head"},
		{model.GitLocation{Revision: o.git("rev-parse", "--short", "dev")}, "heads/dev"},
		{model.GitLocation{Branch: "dev", SingleBranch: true}, "heads/dev"},
		{model.GitLocation{Revision: "pr", Fetch: []string{"refs/pull/1/head:refs/heads/pr"}}, "pull/1/head"},
		{model.GitLocation{Revision: o.git("rev-parse", "main~1"), Depth: 1}, "pull/1/head"},
	} {
		c.l.Repo = url
		if got, err := read(t, c.l, "f"); got != c.want || err != nil {
			t.Errorf("%+v: got %q and %v, want %q", c.l, got, err, c.want)
		}
	}
	for _, l := range []model.GitLocation{{Repo: url, Revision: "nothing"}, {Repo: url, Branch: "nothing"}, {Repo: url + "-not"}} {
		if _, err := read(t, l, "f"); !errors.Is(err, artifact.ErrNotFound) {
			t.Errorf("%+v: got %v, want it not found", l, err)
		}
	}
}

func TestOnlyTheReposHostGetsTheCredentials(t *testing.T) {
	o := newOrigin(t)
	l := model.GitLocation{Repo: o.serve()}
	o.linkSubmodule(l.Repo)
	if got, err := read(t, l, "sub/f"); got != "tags/v1" {
		t.Errorf("the submodule has %q: %v", got, err)
	}
	for url, want := range map[string]string{o.serve(): "authentication required", o.dir: "unsupported scheme"} {
		o.linkSubmodule(url)
		if _, err := read(t, l, "sub/f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a submodule at %s: got %v, want %q", url, err, want)
		}
	}
}

func TestEveryProtocolUsesTheGivenNetwork(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	if err := exec.Command(testenv.Tool(t, "ssh-keygen"), "-q", "-N", "", "-t", "ed25519", "-f", keyFile).Run(); err != nil {
		t.Fatal(err)
	}
	key, _ := os.ReadFile(keyFile)
	barred := errors.New("barred")
	network := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, barred }}
	host := strings.TrimPrefix(newOrigin(t).serve(), "http://")
	for _, scheme := range []string{"http://", "https://", "ssh://git@"} {
		l := model.GitLocation{Repo: scheme + host, IgnoreHostKey: true}
		err := CheckOut(t.Context(), artifact.Checkout{GitLocation: l, SSHKey: string(key), Network: network, Dest: t.TempDir()})
		if !errors.Is(err, barred) {
			t.Errorf("%s: got %v", scheme, err)
		}
	}
}

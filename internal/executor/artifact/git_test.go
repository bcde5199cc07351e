package artifact

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "git"), append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@t"}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// newRepo has the file f, which holds the name of each ref.
func newRepo(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	runGit(t, dir, "init", "--initial-branch=work")
	for _, name := range []string{"tags/v1", "heads/dev", "pull/1/head", "heads/main"} {
		must(t, os.WriteFile(filepath.Join(dir, "f"), []byte(name), 0o644))
		runGit(t, dir, "add", "f")
		runGit(t, dir, "commit", "-m", name)
		runGit(t, dir, "update-ref", "refs/"+name, "HEAD")
	}
	runGit(t, dir, "checkout", "main")
	return dir
}

func checkout(l model.GitLocation) model.Artifact {
	return model.Artifact{Location: &model.Location{Git: &l}}
}

func TestGit(t *testing.T) {
	r, repo := newRig(t), newRepo(t)
	for _, c := range []struct {
		l    model.GitLocation
		want string
	}{
		{model.GitLocation{}, "heads/main"},
		{model.GitLocation{Revision: "dev"}, "heads/dev"},
		{model.GitLocation{Revision: "v1"}, "tags/v1"},
		{model.GitLocation{Branch: "dev", SingleBranch: true}, "heads/dev"},
		{model.GitLocation{Revision: "pr", Fetch: []string{"refs/pull/1/head:refs/heads/pr"}}, "pull/1/head"},
		{model.GitLocation{Revision: runGit(t, repo, "rev-parse", "main~1"), Depth: 1}, "pull/1/head"},
	} {
		c.l.Repo = repo
		dest := r.fetch(checkout(c.l), files{"f": c.want})
		if c.l.Depth > 0 && runGit(t, dest, "rev-parse", "--is-shallow-repository") != "true" {
			t.Error("the clone is not shallow")
		}
	}
	r.missing(checkout(model.GitLocation{Repo: repo, Revision: "nothing"}))
	r.missing(checkout(model.GitLocation{Repo: repo + "/nothing"}))
}

func TestGitTakesNoOptionsOrCommands(t *testing.T) {
	r, repo := newRig(t), t.TempDir()
	for _, l := range []model.GitLocation{
		{Repo: "--upload-pack=true"},
		{Repo: repo, Revision: "--orphan=x"},
		{Repo: repo, Branch: "-x"},
		{Repo: repo, Fetch: []string{"--upload-pack=true"}},
	} {
		r.refuse(checkout(l), "cannot start with '-'")
	}
	for _, address := range []string{"ext::true", "fd::3", "helper://x", ""} {
		r.refuse(checkout(model.GitLocation{Repo: address}), "the repo must be")
	}
}

// gitBackend serves a repository under its folder's name.
func gitBackend(t *testing.T, repo string) http.Handler {
	return &cgi.Handler{
		Path: testenv.Tool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo), "GIT_HTTP_EXPORT_ALL=1"},
	}
}

// linkSubmodule commits the submodule sub, which is the repository's own v1 as found at a URL.
func linkSubmodule(t *testing.T, repo, url string) {
	runGit(t, repo, "config", "--file=.gitmodules", "submodule.sub.path", "sub")
	runGit(t, repo, "config", "--file=.gitmodules", "submodule.sub.url", url)
	runGit(t, repo, "update-index", "--add", "--cacheinfo", "160000,"+runGit(t, repo, "rev-parse", "v1")+",sub", ".gitmodules")
	runGit(t, repo, "commit", "-m", "link")
}

// serveGit serves a repository at the returned URL, to ada alone.
func serveGit(t *testing.T, repo string) string {
	backend := gitBackend(t, repo)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "hunter2" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}) + "/" + filepath.Base(repo)
}

func TestGitCredentials(t *testing.T) {
	r, repo := newRig(t), newRepo(t)
	url := serveGit(t, repo)
	for _, l := range []model.GitLocation{
		{Repo: url, Username: ref("user"), Password: ref("password")},
		{Repo: strings.Replace(url, "//", "//ada:hunter2@", 1)},
	} {
		dest := r.fetch(checkout(l), files{"f": "heads/main"})
		must(t, tree{hostPath: dest}.walk(t.Context(), func(m member) error {
			if content, _ := os.ReadFile(m.hostPath); strings.Contains(string(content), "hunter2") {
				t.Errorf("the password is in %s", m.name)
			}
			return nil
		}))
	}
	r.refuse(checkout(model.GitLocation{Repo: url, Username: ref("password"), Password: ref("password")}), "Authentication failed")

	// A submodule gets the credentials only if it is on the repo's host.
	l := model.GitLocation{Repo: url, Username: ref("user"), Password: ref("password")}
	linkSubmodule(t, repo, url)
	r.fetch(with(checkout(l), "sub/f"), files{".": "tags/v1"})
	linkSubmodule(t, repo, serveGit(t, repo))
	r.refuse(checkout(l), "could not read Username")
	l.DisableSubmodules = true
	r.fetch(with(checkout(l), "sub"), files{".": "/"})
}

func TestGitSSHKey(t *testing.T) {
	r, repo := newRig(t), newRepo(t)
	r.secrets = secret.Static{"s": {"key": "line 1\r\nline 2"}}
	// This ssh records its key, and runs the remote command here.
	bin := files{"ssh": `#!/bin/sh
for last; do [ "$previous" = -i ] && cat "$last" > "${0%/*}/key"; previous=$last; done
eval "git ${last#git-}"`}.write(t)
	must(t, os.Chmod(filepath.Join(bin, "ssh"), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	r.fetch(checkout(model.GitLocation{Repo: "git@127.0.0.1:" + repo, SSHKey: ref("key")}), files{"f": "heads/main"})
	files{".": "line 1\nline 2\n"}.check(t, filepath.Join(bin, "key"))
	files{".": "/"}.check(t, r.mover.config.TempDir)
}

package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// gitGrace is the time between SIGTERM and SIGKILL for a checkout that is stopped.
const gitGrace = time.Second

var (
	// gitTransport matches the start of an address that picks a transport: "https://", "ext::".
	gitTransport  = regexp.MustCompile(`^[A-Za-z0-9+.-]*(::|://)`)
	gitTransports = []string{"", "https://", "http://", "ssh://", "git://", "file://"}
	gitMissing    = regexp.MustCompile(`(?i)repository .*(not found|does not exist)|remote branch .* not found|couldn't find remote ref|not our ref`)
)

// git runs the git program for one checkout.
type git struct {
	program    string
	env        *gitEnvironment
	supervisor *process.Supervisor
}

func (t *transfer) checkOut(ctx context.Context, l *model.GitLocation, dest string) (err error) {
	if err := checkGit(l); err != nil {
		return err
	}
	if t.Git != nil && !needsGitProgram(l.Repo) { // An image's own git may be too old to take our settings.
		return t.checkOutWithoutProgram(ctx, l, dest)
	}
	g := git{env: newGitEnvironment(l)}
	if g.program, err = exec.LookPath("git"); err != nil {
		return errors.New("a git artifact needs the git program: install it, or use an http artifact of the repository's archive")
	}
	login, err := t.gitLogin(ctx, l)
	if err != nil {
		return err
	}
	g.env.logIn(login)
	removeKey, err := t.useSSHKey(ctx, g.env, l)
	if err != nil {
		return err
	}
	defer removeKey()
	if g.supervisor, err = process.NewSupervisor(t.TempDir, gitGrace); err != nil {
		return err
	}
	defer g.supervisor.Close()
	if t.Transport == nil {
		return g.checkOut(ctx, l, login.repo, dest)
	}

	proxy, err := startGitProxy(t.network)
	if err != nil {
		return err
	}
	defer proxy.close()
	if err := g.env.useProxy(proxy.address); err != nil {
		return err
	}
	return proxy.explain(g.checkOut(ctx, l, login.repo, dest))
}

// needsGitProgram tells a path, or a git or file URL, from the addresses that a Config's Git takes.
func needsGitProgram(repo string) bool {
	return strings.HasPrefix(repo, "git://") || strings.HasPrefix(repo, "file://") || !strings.Contains(repo, ":")
}

func checkGit(l *model.GitLocation) error {
	if l.Repo == "" || !slices.Contains(gitTransports, gitTransport.FindString(l.Repo)) {
		return errors.New("the repo must be an https, http, ssh, git or file URL, user@host:path, or a path")
	}
	for _, text := range append([]string{l.Repo, l.Revision, l.Branch}, l.Fetch...) {
		if strings.HasPrefix(text, "-") {
			return errors.New("a repo, revision, branch or refspec cannot start with '-'")
		}
	}
	return nil
}

func (g git) checkOut(ctx context.Context, l *model.GitLocation, repo, dest string) error {
	if err := g.clone(ctx, l, repo, dest); err != nil {
		return err
	}
	if _, err := os.Lstat(dest + "/.gitmodules"); err != nil || l.DisableSubmodules {
		return nil
	}
	return g.run(ctx, dest, "submodule", "update", "--quiet", "--init", "--recursive", "--force")
}

func (g git) clone(ctx context.Context, l *model.GitLocation, repo, dest string) error {
	var depth []string
	if l.Depth > 0 {
		depth = []string{"--depth=" + strconv.Itoa(l.Depth)}
	}
	// --no-local: a step that edits its checkout must not reach the original through hard links.
	clone := append([]string{"clone", "--quiet", "--no-local", "--origin=origin", "--no-single-branch"}, depth...)
	if l.SingleBranch {
		clone = append(clone, "--single-branch")
	}
	if l.Branch != "" {
		clone = append(clone, "--branch="+strings.TrimPrefix(l.Branch, "refs/heads/"))
	}
	if err := g.run(ctx, "", append(clone, "--", repo, dest)...); err != nil {
		return err
	}
	fetch := slices.Concat([]string{"fetch", "--quiet", "--update-head-ok"}, depth, []string{"--", "origin"})
	if len(l.Fetch) > 0 {
		if err := g.run(ctx, dest, slices.Concat(fetch, l.Fetch)...); err != nil {
			return err
		}
	}
	if l.Revision == "" || g.run(ctx, dest, "checkout", "--quiet", "--force", l.Revision, "--") == nil {
		return nil
	}
	// A clone lacks other kinds of ref, and the commits beyond its depth.
	if err := g.run(ctx, dest, append(fetch, l.Revision)...); err != nil {
		return err
	}
	return g.run(ctx, dest, "checkout", "--quiet", "--force", "FETCH_HEAD", "--")
}

func (g git) run(ctx context.Context, dir string, args ...string) error {
	var complaint process.LastWords
	code, err := g.supervisor.Run(ctx, process.Command{
		Path: g.program, Args: append([]string{"git"}, args...), Env: g.env.list(), Dir: dir,
		Stdout: io.Discard, Stderr: &complaint,
		KeepChildren: true, // the user's setup may keep an ssh connection or a cache of credentials
	})
	switch said := complaint.String(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil || code == 0:
		return err
	case args[0] != "submodule" && gitMissing.MatchString(said):
		return fmt.Errorf("%w: git %s: %q", ErrNotFound, args[0], said)
	default:
		return fmt.Errorf("git %s: exit code %d: %q", args[0], code, said)
	}
}

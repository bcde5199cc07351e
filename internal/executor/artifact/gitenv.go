package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/process"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

const (
	// gitHelper answers git's request for credentials from the environment.
	gitHelper = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$STILE_GIT_USERNAME" "$STILE_GIT_PASSWORD"; }; f`
	// sshWithHost is ssh, with the last but one of git's arguments, less its user, in
	// $STILE_GIT_HOST. ssh's own %h would paste a submodule's host into a shell command.
	sshWithHost = `f() { for word; do host=$last; last=$word; done; STILE_GIT_HOST=${host##*@} ssh "$@"; }; f`
)

// gitEnvironment is all that git is told besides its arguments. Its settings
// travel as variables, so that none reaches a command line or the checkout.
type gitEnvironment struct {
	variables map[string]string
	settings  int
	// ssh runs with sshOptions if there are any, and else as the user has set it up.
	ssh        string
	sshOptions []string
}

func newGitEnvironment(l *model.GitLocation) *gitEnvironment {
	e := &gitEnvironment{variables: map[string]string{}, ssh: "ssh"}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); passesToGit(name) {
			e.variables[name] = value
		}
	}
	e.variables["GIT_TERMINAL_PROMPT"], e.variables["LC_ALL"] = "0", "C"
	e.set("protocol.allow", "never")
	e.set("protocol.ext.allow", "never")
	e.set("protocol.file.allow", "user") // the repo may be local, but not its submodules
	for _, protocol := range []string{"https", "http", "ssh", "git"} {
		e.set("protocol."+protocol+".allow", "always")
	}
	e.set("gc.auto", "0")
	e.set("maintenance.auto", "false")
	if l.InsecureSkipTLS {
		e.set("http.sslVerify", "false")
	}
	if l.IgnoreHostKey {
		e.sshOptions = append(e.sshOptions, "-o StrictHostKeyChecking=no", "-o UserKnownHostsFile=/dev/null")
	}
	return e
}

// passesToGit keeps the user's setup, but not what git sets for a hook: in a
// hook, that would turn our commands on the hook's repository.
func passesToGit(name string) bool {
	setup := []string{"GIT_ASKPASS", "GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}
	return !strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "GIT_SSH") || strings.HasPrefix(name, "GIT_SSL_") || slices.Contains(setup, name)
}

// set adds a setting, which wins over those in git's files.
func (e *gitEnvironment) set(name, value string) {
	n := strconv.Itoa(e.settings)
	e.settings++
	e.variables["GIT_CONFIG_KEY_"+n], e.variables["GIT_CONFIG_VALUE_"+n] = name, value
	e.variables["GIT_CONFIG_COUNT"] = strconv.Itoa(e.settings)
}

func (e *gitEnvironment) list() (entries []string) {
	if len(e.sshOptions) > 0 {
		e.variables["GIT_SSH_COMMAND"] = e.ssh + " -o BatchMode=yes " + strings.Join(e.sshOptions, " ")
		e.variables["GIT_SSH_VARIANT"] = "ssh"
	}
	for name, value := range e.variables {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// useProxy sends every protocol that has a host through a gitProxy.
func (e *gitEnvironment) useProxy(address string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find the program that relays git's connections: %w", err)
	}
	delete(e.variables, "no_proxy")
	delete(e.variables, "NO_PROXY")
	e.set("http.proxy", "http://"+address)
	e.variables[proxyVariable], e.variables["GIT_PROXY_COMMAND"], e.variables["SHELL"] = address, self, "/bin/sh"
	e.ssh = sshWithHost
	e.sshOptions = append(e.sshOptions, `-o 'ProxyCommand="$GIT_PROXY_COMMAND" "$STILE_GIT_HOST" %p'`)
	return nil
}

// gitLogin is a repo without its credentials, and those that are for its origin, if any.
type gitLogin struct{ repo, origin, username, password string }

func (t *transfer) gitLogin(ctx context.Context, l *model.GitLocation) (gitLogin, error) {
	if !strings.HasPrefix(gitTransport.FindString(l.Repo), "http") {
		return gitLogin{repo: l.Repo}, nil
	}
	repo, err := url.Parse(l.Repo)
	if err != nil {
		return gitLogin{}, errors.New("the repo is not a valid URL")
	}
	given, err := t.read(ctx, l.Username, l.Password)
	if err != nil {
		return gitLogin{}, err
	}
	written, _ := repo.User.Password()
	t.secrets.Hide(written)
	username, password := cmp.Or(given[0], repo.User.Username()), cmp.Or(given[1], written)
	repo.User = nil
	if strings.ContainsAny(username+password, "\r\n\x00") {
		return gitLogin{}, errors.New("the username and the password must each be one line")
	}
	if password != "" {
		username = cmp.Or(username, "git")
	}
	return gitLogin{repo.String(), repo.Scheme + "://" + repo.Host, username, password}, nil
}

// logIn offers credentials to the repo's host alone.
func (e *gitEnvironment) logIn(login gitLogin) {
	if login.username != "" {
		e.set("credential.helper", "") // the user's own helpers would store them
		e.set("credential."+login.origin+".helper", gitHelper)
		e.variables["STILE_GIT_USERNAME"], e.variables["STILE_GIT_PASSWORD"] = login.username, login.password
	}
}

// useSSHKey puts the location's key, if it has one, in a file. That is gone after remove, or after our death.
func (t *transfer) useSSHKey(ctx context.Context, e *gitEnvironment, l *model.GitLocation) (remove func(), err error) {
	key, err := secret.ReadLine(ctx, t.secrets, l.SSHKey)
	if err != nil || key == "" {
		return func() {}, err
	}
	file, err := os.CreateTemp(t.TempDir, "stile-key-")
	if err != nil {
		return nil, err
	}
	cleaner, err := process.StartCleaner(`rm -f -- "$1"`, []string{file.Name()}, []string{"PATH=" + process.StandardPath + ":" + os.Getenv("PATH")})
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	// ssh reads only a key whose lines, the last too, end in a bare line feed.
	if err := fill(file, strings.NewReader(strings.ReplaceAll(key, "\r\n", "\n")+"\n"), 0o600); err != nil {
		cleaner.Close()
		return nil, err
	}
	e.variables["STILE_GIT_KEY"] = file.Name()
	e.sshOptions = append(e.sshOptions, "-o IdentitiesOnly=yes", `-i "$STILE_GIT_KEY"`)
	return cleaner.Close, nil
}

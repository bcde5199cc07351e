package artifact

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/netguard"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// public is a name that only guardedRig can reach, at the loopback port that is given with it.
const public = "public.invalid"

// guardedRig has the guard of AWS, and takes the host named public for one that the guard allows.
func guardedRig(t *testing.T) rig {
	transport := netguard.Transport()
	guarded := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if port, ok := strings.CutPrefix(address, public); ok {
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1"+port)
		}
		return guarded(ctx, network, address)
	}
	return rig{t, New(Config{Transport: transport, TempDir: t.TempDir()}), testSecrets}
}

func asPublic(url string) string { return strings.Replace(url, "127.0.0.1", public, 1) }

// listen hands each connection to serve, until the test ends. It returns the address.
func listen(t *testing.T, serve func(*net.TCPConn)) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			serve(conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestGitCannotReachWhatTheGuardForbids(t *testing.T) {
	r, repo := guardedRig(t), newRepo(t)
	testenv.Tool(t, "ssh")
	t.Setenv("no_proxy", "*")
	t.Setenv("NO_PROXY", "*")
	inner := listen(t, func(*net.TCPConn) { t.Error("a connection got through") })
	outer := asPublic(serveGit(t, repo))
	for _, scheme := range []string{"http", "https", "git", "ssh"} {
		url := scheme + "://" + inner + "/repo"
		r.refuse(checkout(model.GitLocation{Repo: url}), "cannot connect to loopback")

		linkSubmodule(t, repo, strings.Replace(url, "127.0.0.1", "localhost", 1))
		r.refuse(checkout(model.GitLocation{Repo: outer, Username: ref("user"), Password: ref("password")}), "cannot connect to loopback")
	}
	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+inner+r.URL.RequestURI(), http.StatusFound)
	})
	r.refuse(checkout(model.GitLocation{Repo: asPublic(redirecting) + "/repo"}), "cannot connect to loopback")
}

func TestEveryProtocolOfGitPassesTheGuard(t *testing.T) {
	r, repo := guardedRig(t), newRepo(t)
	secure := httptest.NewTLSServer(gitBackend(t, repo))
	defer secure.Close()
	daemon := listen(t, func(conn *net.TCPConn) {
		socket, _ := conn.File()
		defer socket.Close()
		serving := exec.Command("git", "daemon", "--inetd", "--export-all", "--log-destination=none")
		serving.Stdin, serving.Stdout = socket, socket
		_ = serving.Run()
	})
	testenv.Tool(t, "ssh")
	sshd := testenv.StartSSHD(t)
	key, err := os.ReadFile(sshd.KeyFile)
	must(t, err)
	r.secrets = secret.Static{"s": {"user": "ada", "password": "hunter2", "key": string(key)}}

	for _, l := range []model.GitLocation{
		{Repo: serveGit(t, repo), Username: ref("user"), Password: ref("password")},
		{Repo: secure.URL + "/" + filepath.Base(repo), InsecureSkipTLS: true},
		{Repo: "git://" + daemon + repo},
		{Repo: fmt.Sprintf("ssh://127.0.0.1:%d%s", sshd.Port, repo), SSHKey: ref("key"), IgnoreHostKey: true},
	} {
		l.Repo = asPublic(l.Repo)
		r.fetch(checkout(l), files{"f": "heads/main"})
	}
	r.missing(checkout(model.GitLocation{Repo: asPublic(secure.URL) + "/nothing", InsecureSkipTLS: true}))
}

package module_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/module"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func (r *rig) ping() outcome { return r.run("command", object{"cmd": "true"}) }

// serve handles each connection to a listener until the test ends.
func serve(t *testing.T, listener net.Listener, handle func(net.Conn)) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

func TestTasksShareOneConnection(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{1, 10} {
		s := newServer(t, fmt.Sprint("MaxSessions ", limit))
		r := s.rig(t)
		outcomes := make([]outcome, 24)
		var tasks sync.WaitGroup
		for i := range outcomes {
			tasks.Go(func() { outcomes[i] = r.run("command", object{"argv": []any{"echo", i}}) })
		}
		tasks.Wait()
		for i, o := range outcomes {
			o.ok(object{"stdout": fmt.Sprint(i)})
		}
		if s.Connections() != 1 {
			t.Errorf("there were %d connections", s.Connections())
		}
	}
}

func TestDroppedConnection(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	r := s.rig(t)
	r.ping().ok(nil)
	s.Cut()
	r.ping().ok(nil)

	task, awaitEnd := r.watch()
	done := r.start(t.Context(), task)
	s.Cut()
	(<-done).unreachable("dropped while the task ran")
	awaitEnd()
	if s.Connections() != 2 {
		t.Errorf("there were %d connections, so the task was sent again", s.Connections())
	}
}

// muffled drops what is written once it is deaf.
type muffled struct {
	io.Writer
	deaf *atomic.Bool
}

func (m muffled) Write(p []byte) (int, error) {
	if m.deaf.Load() {
		return len(p), nil
	}
	return m.Writer.Write(p)
}

func TestSilenceIsNoticed(t *testing.T) {
	t.Parallel()
	s, relay := newServer(t), must(net.Listen("tcp", "127.0.0.1:0"))
	var deaf atomic.Bool
	serve(t, relay, func(client net.Conn) {
		host := must(net.Dial("tcp", s.address()))
		defer host.Close()
		go func() { _, _ = io.Copy(muffled{client, &deaf}, host) }()
		_, _ = io.Copy(host, client)
	})
	c := s.connection()
	c.Port = relay.Addr().(*net.TCPAddr).Port
	s.know(knownhosts.Line([]string{relay.Addr().String()}, s.key.PublicKey()))
	r := newRig(t, s.Home, c, module.Config{Keepalive: 500 * time.Millisecond})
	done := r.start(t.Context(), r.task("shell", object{"cmd": "echo started; sleep 600"}))
	deaf.Store(true)
	(<-done).unreachable("dropped while the task ran")

	newRig(t, s.Home, c, module.Config{ConnectTimeout: 200 * time.Millisecond}).ping().unreachable(relay.Addr().String())
	check(relay.Close())
	r.ping().unreachable("connection refused")
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stranger, authority := newKey(dir+"/stranger"), newKey(dir+"/authority")
	others := []key{saveKey(dir+"/ecdsa", must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))), saveKey(dir+"/rsa", must(rsa.GenerateKey(rand.Reader, 2048)))}
	certificate := &ssh.Certificate{Key: others[0].PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	check(certificate.SignCert(rand.Reader, authority))
	check(os.WriteFile(dir+"/certificate", ssh.MarshalAuthorizedKey(certificate), 0o600))
	s := newServer(t, "HostKey "+others[0].path, "HostKey "+others[1].path, "HostCertificate "+dir+"/certificate")
	knowing := func(lines string) outcome {
		s.know(lines)
		return s.rig(t).ping()
	}
	knowing("# a comment\nnonsense\n" + s.knownLine(others[0])).ok(nil)
	knowing(s.knownLine(others[1])).ok(nil)
	knowing("@cert-authority " + s.knownLine(authority)).ok(nil)
	knowing(knownhosts.HashHostname(knownhosts.Normalize(s.address())) + " " + string(ssh.MarshalAuthorizedKey(s.key.PublicKey()))).ok(nil)
	knowing("").unreachable(fmt.Sprintf("run: ssh-keyscan -p %d 127.0.0.1 >> %s", s.Port, s.KnownHostsFile))
	knowing(s.knownLine(stranger)).unreachable("another machine may be answering")
	knowing(s.knownLine(s.key) + "@revoked " + s.knownLine(s.key)).unreachable("revoked")
}

func TestUserKeys(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	plain := model.Connection{Address: "127.0.0.1", Port: s.Port}
	r := newRig(t, t.TempDir(), plain, module.Config{})
	r.put(".ssh/known_hosts", s.knownLine(s.key), 0o600)
	r.ping().unreachable("there is no key")
	newKey(r.path(".ssh/id_ecdsa"))
	r.ping().unreachable("accepted none of the keys")

	keyring, sockets := agent.NewKeyring(), must(os.MkdirTemp("", "agent")) // a socket's path must be short
	defer os.RemoveAll(sockets)
	check(keyring.Add(agent.AddedKey{PrivateKey: s.key.private}))
	serve(t, must(net.Listen("unix", sockets+"/s")), func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) })
	newRig(t, r.dir, plain, module.Config{Environ: []string{"SSH_AUTH_SOCK=" + sockets + "/s"}}).ping().ok(nil)

	saveKey(r.path(".ssh/id_ed25519"), s.key.private)
	r.ping().ok(nil)
	r.connection.KeyFile = "~/none"
	r.ping().unreachable("read the key " + r.path("none"))
}

func TestKeysFromASecret(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	private := string(must(os.ReadFile(s.key.path)))
	source := secret.Static{"fleet": {"privateKey": strings.TrimSpace(private), "knownHosts": s.knownLine(s.key)}}
	c := model.Connection{Address: "127.0.0.1", Port: s.Port, Secret: "fleet"}
	handed := must(secret.Collect(t.Context(), source, &model.Task{Action: model.Action{Module: &model.Module{Connection: c}}}))
	r := newRig(t, s.Home, c, module.Config{Secrets: handed, Environ: []string{"HOME="}})
	o := r.run("command", object{"argv": []string{"cat", s.key.path}}).ok(object{"stdout": strings.TrimSpace(private)})
	if len(o.Outputs.Secrets) != 1 {
		t.Errorf("the result is said to hold %d secrets", len(o.Outputs.Secrets))
	}
	if text := o.Log.Chunks[0].Text; text != "***\n" {
		t.Errorf("the log has %q", text)
	}
	r.connection.Secret = "other"
	r.ping().ends(model.Error, model.ReasonCannotStart, "secret not found")
}

func TestHostsAreKnownAsOpenSSHKnowsThem(t *testing.T) {
	t.Parallel()
	client, s := testenv.Tool(t, "ssh"), newServer(t)
	stranger := newKey(t.TempDir() + "/stranger")
	words := strings.NewReplacer("PORT", fmt.Sprint(s.Port),
		"OWN", string(ssh.MarshalAuthorizedKey(s.key.PublicKey())), "OTHER", string(ssh.MarshalAuthorizedKey(stranger.PublicKey())))
	for lines, want := range map[string]bool{
		"* OWN": true, "127.0.0.* OWN": true, "127.0.0.? OWN": true, "127.0.0.1 OWN": true, "[127.0.0.*]:PORT OWN": true,
		"* OTHER": false, "127.0.1.* OWN": false, "[127.0.0.*]:1 OWN": false, "*,!127.0.0.1,![127.0.0.1]:PORT OWN": false,
		"[127.0.0.1]:PORT OTHER127.0.0.* OWN": false, "127.0.0.1 OWN@revoked * OWN": false,
	} {
		s.know(words.Replace(lines))
		theirs := exec.Command(client, "-F", os.DevNull, "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes", "-o", "IdentityAgent=none", "-o", "UpdateHostKeys=no",
			"-o", "UserKnownHostsFile="+s.KnownHostsFile, "-o", "GlobalKnownHostsFile="+os.DevNull, "-i", s.KeyFile, "-p", fmt.Sprint(s.Port), "127.0.0.1", "true").Run() == nil
		if ours := s.rig(t).ping().Phase == model.Succeeded; ours != want || theirs != want {
			t.Errorf("%q: stile connects: %v, ssh: %v, want %v", lines, ours, theirs, want)
		}
	}
}

func TestUserConfiguration(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	r := newRig(t, t.TempDir(), model.Connection{Address: "localhost", KnownHostsFile: s.KnownHostsFile}, module.Config{})
	r.put(".ssh/conf.d/web", fmt.Sprintf("Host localhost # a comment\n  HostName=127.0.0.1\n  Port %d\n  IdentityFile %s\n", s.Port, s.KeyFile), 0o600)
	with := func(lines string) outcome {
		r.put(".ssh/config", "Include conf.d/*\n"+lines, 0o600)
		return r.ping()
	}
	with("Host other\n ProxyJump other\nMatch host other\n User x\nMatch exec true\n Compression yes\nHost *\n Port 1\n").ok(nil)
	with("Host local*\n User no-such-user\n").unreachable("accepted none of the keys")
	with("Host *\n ProxyCommand false\n").ends(model.Error, model.ReasonCannotStart, "gives localhost a ProxyCommand")
	with("Match host 127.0.0.1\n User x\n").ends(model.Error, model.ReasonCannotStart, "a User in a Match block")
	with("Match exec true\n ProxyCommand false\n").ends(model.Error, model.ReasonCannotStart, "a ProxyCommand in a Match block")
	with("Host localhost\n ProxyJump none\nMatch exec true\n ProxyCommand false\n Port 1\n").ok(nil)
	with("H\x00o\x00").ends(model.Error, model.ReasonCannotStart, "save it as UTF-8")
	r.put(".ssh/conf.d/windows", "\ufeffHost other\r\n User no-such-user\r\n", 0o600)
	with("").ok(nil)
	r.connection.KeyFile = r.connection.KnownHostsFile + ".absent"
	with("").ok(nil)
	r.connection.Port = s.Port
	with("Match host localhost\n Port 1\n").ok(nil)
}

package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// SSHD is a real sshd on loopback, which lets the present user in.
type SSHD struct {
	Port int
	// KeyFile and KnownHostsFile are what a client needs. Home is where its commands take ~ to be.
	KeyFile, KnownHostsFile, Home string

	mu      sync.Mutex
	sockets []*net.TCPConn
}

// StartSSHD gives each connection to an sshd of its own, as inetd would, until the test ends.
// That needs no privilege, and lets a test count and cut connections. settings are lines of sshd_config.
func StartSSHD(t testing.TB, settings ...string) *SSHD {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	sshd, dir := Tool(t, "/usr/sbin/sshd"), t.TempDir()
	if os.Geteuid() == 0 {
		must(os.MkdirAll("/run/sshd", 0o755)) // As root it wants this, which only its service makes.
	}
	key := filepath.Join(dir, "key") // of the user and of the host
	must(exec.Command(Tool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	s := &SSHD{Port: listener.Addr().(*net.TCPAddr).Port, KeyFile: key, KnownHostsFile: filepath.Join(dir, "known_hosts"), Home: dir}
	public, err := os.ReadFile(key + ".pub")
	must(err)
	must(os.WriteFile(s.KnownHostsFile, fmt.Appendf(nil, "[127.0.0.1]:%d %s", s.Port, public), 0o600))

	args := []string{"-i", "-q", "-f", os.DevNull, "-h", key}
	for _, setting := range append(settings, "AuthorizedKeysFile "+key+".pub", "StrictModes no", "PasswordAuthentication no", "PermitUserRC no", "SetEnv HOME="+dir) {
		args = append(args, "-o", setting)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		s.Cut()
		serving.Wait()
	})
	serving.Go(func() {
		for socket, err := listener.AcceptTCP(); err == nil; socket, err = listener.AcceptTCP() {
			s.mu.Lock()
			s.sockets = append(s.sockets, socket)
			s.mu.Unlock()
			daemon := exec.CommandContext(t.Context(), sshd, args...)
			file, _ := socket.File()
			daemon.Stdin, daemon.Stdout = file, file
			serving.Go(func() { _, _, _ = daemon.Run(), file.Close(), socket.Close() })
		}
	})
	return s
}

// Connections counts those that have been made.
func (s *SSHD) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}

// Cut drops every connection.
func (s *SSHD) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.sockets {
		_, _ = socket.CloseWrite(), socket.CloseRead()
	}
}

package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Cluster is a real Kubernetes control plane on loopback. It has no node, so no pod ever runs.
type Cluster struct {
	// Server is its address. Its certificate is in the file Certificate.
	Server, Certificate string
	// Token is an administrator's. GuestToken is that of the user guest, who has no rights until given some.
	Token, GuestToken string
}

// StartCluster runs one until the test ends. `scripts/tools kube` puts its programs in .tools/bin.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		Tool(t, name)
	}
	dir, ports := t.TempDir(), freePorts(t, 3)
	c := &Cluster{
		Server: "https://127.0.0.1:" + ports[0], Certificate: filepath.Join(dir, "apiserver.crt"), Token: rand.Text(), GuestToken: rand.Text(),
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err == nil {
		write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600) }
		err = errors.Join(
			write("key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))),
			write("tokens", c.Token+",admin,admin,system:masters\n"+c.GuestToken+",guest,guest\n"),
			write("kubeconfig", c.Kubeconfig("test", "default")))
	}
	if err != nil {
		t.Fatal(err)
	}
	etcd, peer := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	serve(t, dir, "etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	serve(t, dir, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port="+ports[0], "--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens",
		"--authorization-mode=RBAC", "--service-account-key-file=key", "--service-account-signing-key-file=key",
		"--service-account-issuer="+c.Server, "--service-cluster-ip-range=10.96.0.0/16", "--disable-admission-plugins=ServiceAccount")
	awaitCluster(t, dir)
	// Only the controllers that deletion needs, so that none overwrites a status that a test sets.
	serve(t, dir, "kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--controllers=garbagecollector,namespace,pvc-protection")
	return c
}

// Kubeconfig has one context, of this name, for the administrator.
func (c *Cluster) Kubeconfig(name, namespace string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]s
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s, namespace: %s}}]
clusters: [{name: %[1]s, cluster: {server: %[3]q, certificate-authority: %q}}]
users: [{name: %[1]s, user: {token: %[5]s}}]
`, name, namespace, c.Server, c.Certificate, c.Token)
}

func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

func serve(t testing.TB, dir, name string, args ...string) {
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command(name, args...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// awaitCluster polls, since the server gives no other sign.
func awaitCluster(t testing.TB, dir string) {
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		ready := exec.Command("sh", "-c", `for path in /readyz /api/v1/namespaces/kube-system /api/v1/namespaces/default; do
			kubectl --kubeconfig kubeconfig --cache-dir cache get --raw $path || exit; done`)
		ready.Dir = dir
		if out, err := ready.CombinedOutput(); err == nil {
			return
		} else if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(dir, "kube-apiserver.log"))
			t.Fatalf("the cluster did not start: %s\n%s", out, log[max(len(log)-2000, 0):])
		}
	}
}

package artifact

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
)

// proxyVariable holds the address of a gitProxy. It is set only for git and what that starts.
const proxyVariable = "STILE_GIT_PROXY"

// ssh and the git:// protocol take a program as their proxy, and no such program
// is on every machine. So git starts this very one, with a host and a port.
func init() {
	proxy := os.Getenv(proxyVariable)
	if proxy == "" || len(os.Args) != 3 {
		return
	}
	if err := relay(proxy, net.JoinHostPort(os.Args[1], os.Args[2])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// relay joins standard input and output to an address, through a gitProxy.
func relay(proxy, address string) error {
	conn, err := net.Dial("tcp", proxy)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: address}}
	if err := request.Write(conn); err != nil {
		return err
	}
	incoming := bufio.NewReader(conn)
	response, err := http.ReadResponse(incoming, request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return err
	}
	if err := checkStatus(response); err != nil {
		return err
	}
	go pour(conn, os.Stdin)
	_, err = io.Copy(os.Stdout, incoming)
	return err
}

// gitProxy is an HTTP proxy on loopback for the length of one checkout. It makes
// git's connections, so that a transport's guard judges each: of the repo, of
// a redirect, and of a submodule.
type gitProxy struct {
	address   string
	transport *http.Transport
	server    http.Server
	// failure is why a host could not be reached, which git knows only as a status.
	failure atomic.Pointer[error]
}

func startGitProxy(transport *http.Transport) (*gitProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a proxy for git: %w", err)
	}
	p := &gitProxy{address: listener.Addr().String(), transport: transport}
	p.server.Handler = p
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// close leaves each tunnel to end with the process that uses it.
func (p *gitProxy) close() { _ = p.server.Close() }

func (p *gitProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
		return
	}
	forward := httputil.ReverseProxy{Transport: p.transport, Rewrite: func(*httputil.ProxyRequest) {}, ErrorHandler: p.fail}
	forward.ServeHTTP(w, r)
}

func (p *gitProxy) tunnel(w http.ResponseWriter, r *http.Request) {
	remote, err := p.transport.DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go pour(remote, buffered)
	_, _ = io.Copy(client, remote)
}

func (p *gitProxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	p.failure.Store(&err)
	w.WriteHeader(http.StatusBadGateway)
}

// explain adds to an error of git what only the proxy knows.
func (p *gitProxy) explain(err error) error {
	if failure := p.failure.Load(); err != nil && failure != nil {
		return fmt.Errorf("%w (%s)", *failure, err.Error())
	}
	return err
}

// pour copies to a connection, and then ends only that direction: git still awaits its answer.
func pour(conn net.Conn, from io.Reader) {
	_, _ = io.Copy(conn, from)
	if wrapped, ok := conn.(impatientConn); ok {
		conn = wrapped.Conn
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
}

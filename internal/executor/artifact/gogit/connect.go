package gogit

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/stile-workflows/stile/internal/executor/artifact"
)

// dialerScheme names a "proxy" that is the checkout's own dialer, which is how go-git's ssh takes one.
const dialerScheme = "stile"

// protocols guards go-git's table of them, which is the process's.
var protocols sync.Mutex

// connect has every connection, a submodule's too, go through the checkout's network, until leave is called.
func connect(c artifact.Checkout) (leave func(), err error) {
	repo, err := url.Parse(c.Repo)
	if err != nil { // user@host:path, which has no password
		repo = &url.URL{}
	}
	var key ssh.Signer
	if c.SSHKey != "" {
		if key, err = ssh.ParsePrivateKey([]byte(c.SSHKey)); err != nil {
			return nil, fmt.Errorf("the ssh key cannot be read: %w", err)
		}
	}
	network := c.Network.Clone()
	network.DisableKeepAlives = true
	network.TLSClientConfig = cmp.Or(network.TLSClientConfig, new(tls.Config))
	network.TLSClientConfig.InsecureSkipVerify = c.InsecureSkipTLS
	web := githttp.NewClient(&http.Client{Transport: loggedIn{network, repo, c.Username, c.Password}})

	protocols.Lock()
	proxy.RegisterDialerType(dialerScheme, func(*url.URL, proxy.Dialer) (proxy.Dialer, error) { return dialer(network.DialContext), nil })
	client.Protocols = map[string]transport.Transport{
		"https": web, "http": web, "ssh": overSSH{gitssh.DefaultClient, key, c.IgnoreHostKey},
	}
	return protocols.Unlock, nil
}

// loggedIn gives the credentials to the repo's host alone.
type loggedIn struct {
	network            http.RoundTripper
	repo               *url.URL
	username, password string
}

func (l loggedIn) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.username != "" && request.URL.Scheme == l.repo.Scheme && request.URL.Host == l.repo.Host {
		request = request.Clone(request.Context())
		request.SetBasicAuth(l.username, l.password)
	}
	return l.network.RoundTrip(request)
}

type overSSH struct {
	transport.Transport
	key           ssh.Signer
	ignoreHostKey bool
}

func (o overSSH) NewUploadPackSession(to *transport.Endpoint, _ transport.AuthMethod) (transport.UploadPackSession, error) {
	if o.key == nil {
		return nil, fmt.Errorf("%s is reached by ssh; give the artifact an sshPrivateKeySecret", to.Host)
	}
	auth := &gitssh.PublicKeys{User: cmp.Or(to.User, gitssh.DefaultUsername), Signer: o.key}
	if o.ignoreHostKey {
		auth.HostKeyCallback = ssh.InsecureIgnoreHostKey()
	}
	to.Proxy = transport.ProxyOptions{URL: dialerScheme + "://"}
	return o.Transport.NewUploadPackSession(to, auth)
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

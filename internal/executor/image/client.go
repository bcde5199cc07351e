package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// DefaultPatience is how long a look-up may take, and a download be silent.
const DefaultPatience = 8 * time.Second

// ErrUnreachable marks an error that is no refusal: the registry gave no answer, or said that it is out of order.
var ErrUnreachable = errors.New("the registry cannot be reached")

// Client reads from registries. The zero value is anonymous, and for this machine.
// Its errors give the cause, and leave it to the caller to name the image.
type Client struct {
	Transport http.RoundTripper
	Keychain  authn.Keychain
	// Architecture is as Go names it, such as arm64. The system is always Linux.
	Architecture string
	Patience     time.Duration
}

// Manifest is an image with the layers that it has on one architecture.
type Manifest struct {
	Image
	Architecture string  `json:"architecture"`
	Layers       []Layer `json:"layers"`
}

// Layer is a tar archive, which may be compressed.
type Layer struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// Resolve asks the registry what a reference stands for now.
func (c Client) Resolve(ctx context.Context, reference string) (Manifest, error) {
	parsed, err := Parse(reference)
	if err != nil {
		return Manifest{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience(), c.silence())
	defer cancel()
	access, err := c.access(ctx, parsed.Context())
	if err != nil {
		return Manifest{}, access.explain(ctx, err)
	}
	found, err := remote.Get(parsed, access.options...)
	if err != nil {
		return Manifest{}, access.explain(ctx, err)
	}
	manifest, err := describe(found)
	if err != nil {
		return Manifest{}, access.explain(ctx, err)
	}
	manifest.Reference = reference
	return manifest, nil
}

// Digest is the part of Resolve that takes one request, which registries do not count as a pull.
func (c Client) Digest(ctx context.Context, reference string) (string, error) {
	parsed, err := Parse(reference)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience(), c.silence())
	defer cancel()
	access, err := c.access(ctx, parsed.Context())
	if err != nil {
		return "", access.explain(ctx, err)
	}
	found, err := remote.Head(parsed, access.options...)
	if err != nil {
		return "", access.explain(ctx, err)
	}
	return found.Digest.String(), nil
}

func describe(found *remote.Descriptor) (Manifest, error) {
	chosen, err := found.Image()
	if err != nil {
		return Manifest{}, err
	}
	listing, err := chosen.Manifest()
	if err != nil {
		return Manifest{}, err
	}
	if !listing.Config.MediaType.IsConfig() {
		return Manifest{}, fmt.Errorf("it is no container image, but a %s", listing.Config.MediaType)
	}
	file, err := chosen.ConfigFile()
	if err != nil {
		return Manifest{}, err
	}
	if file.OS != "" && file.OS != "linux" {
		return Manifest{}, fmt.Errorf("it is for %s, not for Linux", file.OS)
	}
	c := file.Config
	config := Config{Entrypoint: c.Entrypoint, Cmd: c.Cmd, User: c.User, Env: c.Env, WorkingDir: c.WorkingDir}
	manifest := Manifest{Image: Image{Digest: found.Digest.String(), Config: config}, Architecture: file.Architecture}
	for _, layer := range listing.Layers {
		manifest.Layers = append(manifest.Layers, Layer{Digest: layer.Digest.String(), Size: layer.Size})
	}
	return manifest, nil
}

// Download writes one of an image's layers, and fails if that does not match its digest.
func (c Client) Download(ctx context.Context, reference string, layer Layer, to io.Writer) error {
	parsed, err := Parse(reference)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(c.patience(), func() { cancel(c.silence()) })
	defer stalled.Stop()
	access, err := c.access(ctx, parsed.Context())
	if err != nil {
		return access.explain(ctx, err)
	}
	found, err := remote.Layer(parsed.Context().Digest(layer.Digest), access.options...)
	if err != nil {
		return access.explain(ctx, err)
	}
	body, err := found.Compressed()
	if err != nil {
		return access.explain(ctx, err)
	}
	defer body.Close()
	// The digest is checked at the body's end, so one byte more than its size is asked for.
	size, err := io.Copy(to, io.LimitReader(watchedReader{body, stalled, c.patience()}, layer.Size+1))
	if err == nil && size != layer.Size {
		err = fmt.Errorf("the layer %s does not have the size that the image gives it", layer.Digest)
	}
	return access.explain(ctx, err)
}

// watchedReader has a timer run only while it waits for bytes.
type watchedReader struct {
	io.Reader
	timer    *time.Timer
	patience time.Duration
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.patience)
	defer r.timer.Stop()
	return r.Reader.Read(p)
}

func (c Client) patience() time.Duration { return cmp.Or(c.Patience, DefaultPatience) }

func (c Client) silence() error {
	return fmt.Errorf("%w: it gave no answer for %v", ErrUnreachable, c.patience())
}

// access is how one repository is asked.
type access struct {
	options   []remote.Option
	anonymous bool
	// unreadable is why no credentials could be had. A public image needs none, so it may not matter.
	unreadable error
}

func (c Client) access(ctx context.Context, repository name.Repository) (access, error) {
	credentials, unreadable := c.credentials(ctx, repository)
	if ctx.Err() != nil {
		return access{}, unreadable
	}
	a := access{anonymous: credentials == authn.Anonymous, unreadable: unreadable, options: []remote.Option{
		remote.WithContext(ctx), remote.WithAuth(credentials), remote.WithUserAgent("stile"),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: cmp.Or(c.Architecture, runtime.GOARCH)}),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.5, Steps: 3}),
	}}
	way := cmp.Or(c.Transport, remote.DefaultTransport)
	if !a.anonymous {
		way = discreet{way}
	}
	a.options = append(a.options, remote.WithTransport(way))
	return a, nil
}

// credentials does not wait beyond ctx, which Docker's credential helpers know nothing of.
func (c Client) credentials(ctx context.Context, repository name.Repository) (authn.Authenticator, error) {
	if c.Keychain == nil {
		return authn.Anonymous, ctx.Err()
	}
	var found authn.Authenticator
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = authn.Resolve(ctx, c.Keychain, repository)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return authn.Anonymous, err
		}
		return found, ctx.Err()
	case <-ctx.Done():
		return authn.Anonymous, errNoCredentials
	}
}

var errNoCredentials = errors.New("the search for the registry's credentials did not end; check Docker's credential helper")

// explain puts an error, which may be nil, in a user's words.
func (a access) explain(ctx context.Context, err error) error {
	answer, answered := errors.AsType[*transport.Error](err)
	network, failed := errors.AsType[*net.OpError](err)
	request, unanswered := errors.AsType[*url.Error](err)
	switch {
	case err == nil || errors.Is(err, errNoCredentials):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errInTheClear):
		return errInTheClear
	case answered:
		return a.explainAnswer(answer)
	case failed:
		return fmt.Errorf("%w: %w", ErrUnreachable, network)
	case unanswered: // as behind a proxy or a captive portal
		return fmt.Errorf("%w: %w", ErrUnreachable, request.Err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it broke off its answer", ErrUnreachable)
	default:
		return err
	}
}

func (a access) explainAnswer(answer *transport.Error) error {
	status := fmt.Sprint(answer.StatusCode, " ", http.StatusText(answer.StatusCode))
	switch code := answer.StatusCode; {
	case code == http.StatusNotFound:
		return fmt.Errorf("the registry has no such image (%s)", status)
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return fmt.Errorf("%w: it answered %s", ErrUnreachable, status)
	case code != http.StatusUnauthorized && code != http.StatusForbidden:
		return fmt.Errorf("the registry answered %s", status)
	case a.unreadable != nil:
		return fmt.Errorf("the registry wants credentials (%s), and they cannot be read: %w", status, a.unreadable)
	case a.anonymous:
		return fmt.Errorf("the registry has no such image, or wants credentials for it (%s)", status)
	default:
		return fmt.Errorf("the registry has no such image, or refused the credentials (%s)", status)
	}
}

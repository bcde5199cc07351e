// Package artifact moves files and folders between a step and where they are
// kept. Everything is streamed.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/awsconfig"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// ErrNotFound means that there is nothing at an artifact's source.
var ErrNotFound = errors.New("not found")

// Config is what a Mover needs. Only Blobs is required.
type Config struct {
	Blobs blob.Store
	// Key, from KeyUnder, seals and opens what holds a secret under a key that all runs share.
	Key *codec.Key
	// Transport, if set, makes every connection to a host that an artifact names,
	// git's too. Nil is http.DefaultTransport, and lets git connect by itself.
	Transport *http.Transport
	// AWS gives the ambient configuration. It is called for each artifact that
	// needs it, so it should remember its answer. Nil is the SDK's default, loaded once.
	AWS func(context.Context) (aws.Config, error)
	// Git, if set, checks out https, http and ssh repositories in place of the git program.
	Git func(context.Context, Checkout) error
	// TempDir holds archives while they are uploaded. Empty is os.TempDir.
	TempDir string
}

// Mover fetches and saves artifacts. It is safe for concurrent use.
type Mover struct {
	config       Config
	stallTimeout time.Duration
}

// New returns a Mover. It touches nothing until it is used.
func New(config Config) *Mover {
	if config.AWS == nil {
		config.AWS = awsconfig.Lazy()
	}
	return &Mover{config: config, stallTimeout: stallTimeout}
}

// transfer is one fetch or save.
type transfer struct {
	Config
	secrets *secret.Masker
	// network is the transfer's own copy of the Transport.
	network *http.Transport
	// confidential is set while an artifact is saved that is to be sealed.
	confidential bool
}

func (m *Mover) begin(secrets secret.Source) *transfer {
	network := impatient(cmp.Or(m.config.Transport, http.DefaultTransport.(*http.Transport)), m.stallTimeout)
	return &transfer{Config: m.config, secrets: secret.NewMasker(secrets), network: network}
}

func (t *transfer) end() { t.network.CloseIdleConnections() }

// read returns a value for each reference, empty for a nil one.
func (t *transfer) read(ctx context.Context, refs ...*model.KeyRef) ([]string, error) {
	values := make([]string, len(refs))
	for i, ref := range refs {
		var err error
		if values[i], err = secret.ReadLine(ctx, t.secrets, ref); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// stoppable is a reader that fails once its context has ended.
type stoppable struct {
	ctx context.Context
	io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.Read(p)
}

package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/executor/artifact"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// FetchArtifact puts an output artifact at a path on this machine, checked and unpacked.
func (c *Client) FetchArtifact(ctx context.Context, name string, ref runs.ArtifactRef, path string) error {
	blobs := &artifactBlobs{client: c, run: name, ref: ref}
	body := blobs.download(ctx, "blobs", "true")
	defer body.Close()
	if err := body.next(); err != nil {
		return err
	}
	var stored api.StoredArtifact
	if err := json.NewDecoder(body).Decode(&stored); err != nil || len(stored.Keys) == 0 {
		return errors.Join(fmt.Errorf("%s did not say where the artifact is; is it an older stile?", c.endpoint), err)
	}
	if len(artifact.FetchReach(stored.Artifact).Keys) == 0 { // Any other place would be read with this user's rights.
		return fmt.Errorf("%s named an artifact that it does not keep", c.endpoint)
	}
	blobs.keys = stored.Keys
	return artifact.New(artifact.Config{Blobs: blobs, Key: codec.KeyOf(stored.Seal)}).Fetch(ctx, stored.Artifact, nil, path)
}

// artifactBlobs is as much of the server's blob store as a Mover needs to fetch one artifact.
type artifactBlobs struct {
	blob.Store
	client *Client
	run    string
	ref    runs.ArtifactRef
	keys   []string
}

func (b *artifactBlobs) download(ctx context.Context, what, value string) *download {
	r := to(api.GetArtifact, b.run).withQuery("node", b.ref.Node, "name", b.ref.Name, "try", b.ref.Try, what, value)
	return &download{ctx: ctx, client: b.client, request: r}
}

func (b *artifactBlobs) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body := b.download(ctx, "blob", key)
	err := body.next()
	status, linked := errors.AsType[*statusError](err)
	if errors.Is(err, runs.ErrNotFound) || linked && status.code == http.StatusNotFound {
		return nil, blob.ErrNotFound
	}
	return body, err
}

func (b *artifactBlobs) List(_ context.Context, prefix string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(b.keys), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}

package artifact

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// version1 is the blob in which that format kept what had a shared key: a file as it is, or a folder as a bundle.
func (k sharedKey) version1() string { return model.SharedPrefix + string(k) }

// ancestors lists the blobs of version 1 that a key may lie in, nearest first.
func (k sharedKey) ancestors() []string {
	var keys []string
	for dir := path.Dir(string(k)); dir != "."; dir = path.Dir(dir) {
		keys = append(keys, sharedKey(dir).version1())
	}
	return keys
}

// startFromVersion1 creates dest if version 1 had a folder at the key, for later saves to merge into.
func (t *transfer) startFromVersion1(ctx context.Context, key sharedKey, dest string) error {
	switch err := t.getVersion1(ctx, key, model.ArchiveNone, dest); {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil || isFolder(dest):
		return err
	default:
		return os.Remove(dest)
	}
}

// getVersion1 reads a blob, a folder of the blobs under it, or a part of a bundle above it.
func (t *transfer) getVersion1(ctx context.Context, shared sharedKey, archive model.Archive, dest string) error {
	key := shared.version1()
	err := t.getUnchecked(ctx, key, archive, dest)
	if err == nil && !isFolder(dest) || err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	below, listErr := t.Blobs.List(ctx, key+"/")
	switch {
	case listErr != nil:
		return listErr
	case len(below) > 0:
		return gather(dest, key+"/", below, func(key, dest string) error {
			return t.getUnchecked(ctx, key, model.ArchiveNone, dest)
		})
	case err != nil:
		return t.getFromBundle(ctx, shared, archive, dest)
	default:
		return nil
	}
}

func (t *transfer) getFromBundle(ctx context.Context, key sharedKey, archive model.Archive, dest string) error {
	for i, above := range key.ancestors() {
		bundle := fmt.Sprintf("%s.above%d", dest, i)
		var part string
		err := t.getUnchecked(ctx, above, model.ArchiveNone, bundle)
		if err == nil {
			part, err = resolve(bundle, key.version1()[len(above)+1:])
		}
		switch {
		case errors.Is(err, ErrNotFound):
			continue
		case err != nil:
			return err
		case isFolder(part):
			return os.Rename(part, dest)
		}
		file, err := os.Open(part)
		if err != nil {
			return err
		}
		return errors.Join(receive(ctx, file, archive, dest), file.Close())
	}
	return ErrNotFound
}

// getUnchecked has only an archive's own checksums to go by.
func (t *transfer) getUnchecked(ctx context.Context, key string, archive model.Archive, dest string) error {
	body, err := t.Blobs.Get(ctx, key)
	if errors.Is(err, blob.ErrNotFound) {
		return ErrNotFound
	} else if err != nil {
		return err
	}
	defer body.Close()
	return receiveBlob(ctx, body, archive, dest)
}

package record

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// KeySource is where a home keeps the key that seals its storage.
type KeySource interface {
	// Read returns the key. It may make one only if the storage has never had any.
	Read(ctx context.Context, mayCreate bool) ([]byte, error)
	// Remedy says where the key is looked for, and what to do if it is lost or wrong.
	Remedy() string
}

// proofName names a record that only the storage's own key opens. Without it a
// wrong key would seal new runs, and then no one key could read them all.
const proofName = "proof"

// Sealed returns a storage that seals every entry, item, record and large value that it writes.
// Any of them may hold a secret, and sealing them all needs no one to know which. The key is read on first use.
func Sealed(storage Storage, source KeySource) Storage {
	sealed := storage
	sealed.Key = codec.LazyKey(func(ctx context.Context) ([]byte, error) { return readKey(ctx, storage, source) })
	return sealed
}

func readKey(ctx context.Context, storage Storage, source KeySource) ([]byte, error) {
	const kind = "seal"
	// The proof is looked for first, since whoever writes it has made the key already.
	_, err := storage.Store.Get(ctx, store.Key{Kind: kind, Name: proofName})
	isNew := errors.Is(err, store.ErrNotFound)
	if err != nil && !isNew {
		return nil, err
	}
	secret, err := source.Read(ctx, isNew)
	if err == nil && len(secret) < codec.MinKeyBytes {
		err = fmt.Errorf("it has %d bytes, and needs %d or more", len(secret), codec.MinKeyBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("read the key of the stored data: %w; %s", err, source.Remedy())
	}
	storage.Key = codec.KeyOf(secret)
	proofs := NewTable[bool](storage, kind)
	if isNew {
		_, _, err = proofs.Claim(ctx, proofName, true)
	} else {
		_, err = proofs.Get(ctx, proofName)
	}
	switch {
	case errors.Is(err, codec.ErrKey):
		return nil, fmt.Errorf("%w; %s", codec.ErrKey, source.Remedy())
	case err != nil && !errors.Is(err, codec.ErrDamaged): // a damaged proof says nothing against the key
		return nil, err
	}
	return secret, nil
}

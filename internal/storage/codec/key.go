package codec

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

// MinKeyBytes is how many random bytes a key must be made from.
const MinKeyBytes = 32

// ErrKey means that data is whole, but cannot be opened with the key at hand.
// Unlike ErrDamaged it is no reason to give the data up: the right key mends it.
var ErrKey = errors.New("the stored data is sealed with another key")

// Key seals data with XChaCha20-Poly1305, whose nonces are long enough to be random.
// It is safe for concurrent use. A nil Key seals nothing.
type Key struct {
	read func(context.Context) ([]byte, error)

	mu     sync.Mutex
	secret []byte
	aead   cipher.AEAD
}

// LazyKey returns a Key made from the random bytes that read returns when they are first needed.
// A read that failed is tried again.
func LazyKey(read func(context.Context) ([]byte, error)) *Key { return &Key{read: read} }

// KeyOf returns the Key made from some random bytes, or nil if there are none.
func KeyOf(secret []byte) *Key {
	if len(secret) == 0 {
		return nil
	}
	return LazyKey(func(context.Context) ([]byte, error) { return secret, nil })
}

// Derive returns the bytes of a key for one purpose, which tell nothing of this key or of any other.
func (k *Key) Derive(ctx context.Context, purpose string) ([]byte, error) {
	if k == nil {
		return nil, nil
	}
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, k.secret, nil, "derive "+purpose, MinKeyBytes)
}

func (k *Key) load(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.aead != nil {
		return nil
	}
	secret, err := k.read(ctx)
	if err != nil {
		return err
	}
	key := must(hkdf.Key(sha256.New, secret, nil, "seal", chacha20poly1305.KeySize))
	k.secret, k.aead = secret, must(chacha20poly1305.NewX(key))
	return nil
}

// seal returns room for a header, a nonce and the sealed body.
func (k *Key) seal(ctx context.Context, name string, form byte, body []byte) ([]byte, error) {
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	start := headerBytes + k.aead.NonceSize()
	data := make([]byte, start, start+len(body)+k.aead.Overhead())
	_, _ = rand.Read(data[headerBytes:]) // it never fails
	return k.aead.Seal(data, data[headerBytes:], body, append([]byte(name), form)), nil
}

func (k *Key) open(ctx context.Context, name string, form byte, body []byte) ([]byte, error) {
	if k == nil {
		return nil, ErrKey
	}
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	size := k.aead.NonceSize()
	if len(body) < size {
		return nil, Damaged("it is too short to be sealed")
	}
	opened, err := k.aead.Open(nil, body[:size], body[size:], append([]byte(name), form))
	if err != nil {
		return nil, ErrKey
	}
	return opened, nil
}

package artifact

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"io"

	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// An artifact that holds a secret is encrypted with a key of its own. That key and the blob's
// hash are in the run's sealed state, so whoever is passed the artifact can open it and no other.
// An object that all runs share has that key in its header, sealed with one of the home's.

// DeriveKey returns the bytes of a Config's Key, for one who may not have the home's own.
func DeriveKey(ctx context.Context, home *codec.Key) ([]byte, error) {
	return home.Derive(ctx, "shared artifacts")
}

// KeyUnder returns a Config's Key. It reads the home's only when it is used.
func KeyUnder(home *codec.Key) *codec.Key {
	if home == nil {
		return nil
	}
	return codec.LazyKey(func(ctx context.Context) ([]byte, error) { return DeriveKey(ctx, home) })
}

// secretsIn lists those in the tree's files, of the secrets that a step was given. Only a Masker knows which these are.
func (t tree) secretsIn(ctx context.Context, given secret.Source) ([]string, error) {
	masker, ok := given.(*secret.Masker)
	if !ok || masker.Empty() {
		return nil, nil
	}
	search := masker.Search()
	err := t.walk(ctx, func(m member) error { return m.copyTo(ctx, search) })
	return search.Found, err
}

// encrypt gives put a body in encrypted form, and the new seal that opens it.
func (t *transfer) encrypt(ctx context.Context, body io.Reader, put func(seal string, sealed *io.SectionReader) error) error {
	seal := rand.Text() + rand.Text()
	file, err := spool(t.TempDir, func(w io.Writer) error {
		_, err := io.Copy(w, crypt(stoppable{ctx, body}, seal))
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()
	sealed, err := contentOf(file)
	if err != nil {
		return err
	}
	return put(seal, sealed)
}

// crypt encrypts or decrypts with AES-256 in counter mode. A seal is used once, so the counter starts at 0.
func crypt(content io.Reader, seal string) io.Reader {
	if seal == "" {
		return content
	}
	key := sha256.Sum256([]byte(seal))
	block, _ := aes.NewCipher(key[:]) // the size is right
	return cipher.StreamReader{S: cipher.NewCTR(block, make([]byte, aes.BlockSize)), R: content}
}

package artifact

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"io"

	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/secret"
)

// An artifact that holds a secret is encrypted with a key of its own. That key and the blob's
// hash are in the run's sealed state, so whoever is passed the artifact can open it and no other.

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

func (t *transfer) putSealed(ctx context.Context, at *model.BlobLocation, body io.Reader) error {
	at.Seal = rand.Text() + rand.Text()
	file, err := spool(t.TempDir, func(w io.Writer) error {
		_, err := io.Copy(w, crypt(stoppable{ctx, body}, at.Seal))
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
	return t.putBlob(ctx, at, sealed)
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

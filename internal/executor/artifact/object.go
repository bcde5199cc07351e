package artifact

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// An object is a file, a folder or a link under a key that all runs share. Nothing refers to it that
// could hold its hash, so its blob starts with the length of a header, in two bytes, and that header.
type header struct {
	// Content has the key of the blob, and describes what follows the header. For a link that is its target.
	Content  model.BlobLocation `cbor:"1,keyasint"`
	Mode     fs.FileMode        `cbor:"2,keyasint"`
	Modified model.Instant      `cbor:"3,keyasint"`
	// Seal, itself sealed with the Config's Key, opens content that is encrypted.
	Seal []byte `cbor:"4,keyasint,omitempty"`
}

const lengthBytes = 2

func (t *transfer) putObject(ctx context.Context, key string, h header, content *io.SectionReader) error {
	if !t.confidential || !h.Mode.IsRegular() {
		return t.writeObject(ctx, key, h, content)
	}
	return t.encrypt(ctx, content, func(seal string, sealed *io.SectionReader) (err error) {
		if h.Seal, err = codec.Seal(ctx, t.Key, &seal); err != nil {
			return err
		}
		return t.writeObject(ctx, key, h, sealed)
	})
}

func (t *transfer) writeObject(ctx context.Context, key string, h header, content *io.SectionReader) (err error) {
	if h.Content, err = describe(ctx, key, content); err != nil {
		return err
	}
	encoded, err := codec.Marshal(&h)
	if err != nil {
		return err
	}
	start := append(binary.BigEndian.AppendUint16(nil, uint16(len(encoded))), encoded...)
	return t.Blobs.Put(ctx, key, io.NewSectionReader(joined{start, content}, 0, int64(len(start))+content.Size()))
}

// describe leaves content at its start.
func describe(ctx context.Context, key string, content *io.SectionReader) (model.BlobLocation, error) {
	return codec.Describe(key, stoppable{ctx, io.NewSectionReader(content, 0, content.Size())})
}

// joined is some bytes, and then a file.
type joined struct {
	start []byte
	rest  io.ReaderAt
}

func (j joined) ReadAt(p []byte, offset int64) (int, error) {
	length := int64(len(j.start))
	copied := copy(p, j.start[min(offset, length):])
	if copied == len(p) {
		return copied, nil
	}
	n, err := j.rest.ReadAt(p[copied:], max(0, offset-length))
	return copied + n, err
}

// getObject has use read an object's content, which ends in an error if it is damaged.
func (t *transfer) getObject(ctx context.Context, key string, use func(h header, content io.Reader) error) error {
	body, err := t.Blobs.Get(ctx, key)
	if errors.Is(err, blob.ErrNotFound) {
		return ErrNotFound
	} else if err != nil {
		return err
	}
	defer body.Close()
	h, err := readHeader(body)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return codec.Damaged("the blob %q is cut short", key)
	case err != nil:
		return err
	case !strings.EqualFold(h.Content.Key, key): // A laptop's file system may not tell the cases apart.
		return codec.Damaged("the blob %q holds %q", key, h.Content.Key)
	}
	var seal string
	if len(h.Seal) > 0 {
		if err := codec.Open(ctx, t.Key, h.Seal, &seal); err != nil {
			return err
		}
	}
	content := stoppable{ctx, codec.Checked(body, h.Content)}
	return finish(content, use(h, crypt(content, seal)))
}

func readHeader(body io.Reader) (h header, err error) {
	var length [lengthBytes]byte
	if _, err := io.ReadFull(body, length[:]); err != nil {
		return h, err
	}
	encoded := make([]byte, binary.BigEndian.Uint16(length[:]))
	if _, err := io.ReadFull(body, encoded); err != nil {
		return h, err
	}
	err = codec.Unmarshal(encoded, &h)
	return h, err
}

// finish reads what is left of checked content, since the check comes at its end. Damage explains any other fault.
func finish(content io.Reader, fault error) error {
	if _, err := io.Copy(io.Discard, content); fault == nil || errors.Is(err, codec.ErrDamaged) {
		return err
	}
	return fault
}

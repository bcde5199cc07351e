package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Version is that of the format that is written. Every earlier one is read.
const Version = 2

// The forms of a body.
const (
	formPlain      = 0 // CBOR
	formCompressed = 1 // CBOR in zstd
	formSpilled    = 2 // the key of a blob, which is in one of the other forms
	formSealed     = 4 // added to the first two: a nonce, and their body sealed
)

// A header is the version, the form and a checksum. Version 1 had no checksum.
const (
	checksumAt  = 2
	headerBytes = checksumAt + crc32.Size
)

var (
	// ErrNewer means that a later release of stile wrote the data.
	ErrNewer = errors.New("written by a newer stile; upgrade to read it")
	// ErrDamaged means that something stored is missing, or is not as it was written. Reading again will not help.
	ErrDamaged = errors.New("the stored data is damaged")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Damaged returns an ErrDamaged that says how.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDamaged, fmt.Errorf(format, args...))
}

// frame fills in the header, for which data starts with room.
func frame(name string, form byte, data []byte) []byte {
	data[0], data[1] = Version, form
	binary.BigEndian.PutUint32(data[checksumAt:], checksum(name, data))
	return data
}

// checksum covers the name too, so that data which turns up in another place is damaged.
func checksum(name string, data []byte) uint32 {
	sum := crc32.Checksum(append([]byte(name), data[1]), castagnoli)
	return crc32.Update(sum, castagnoli, data[headerBytes:])
}

// unframe checks data, and returns what it holds.
func unframe(name string, data []byte) (form byte, body []byte, err error) {
	whole := len(data) >= headerBytes && binary.BigEndian.Uint32(data[checksumAt:]) == checksum(name, data)
	switch {
	case whole && data[0] == Version:
		return data[1], data[headerBytes:], nil
	case whole:
		return 0, nil, Damaged("it has the checksum of format version %d, but says %d", Version, data[0])
	case len(data) >= checksumAt && data[0] == 1:
		return data[1], data[checksumAt:], nil
	case len(data) >= checksumAt && data[0] > Version:
		return 0, nil, fmt.Errorf("format version %d is above %d: %w", data[0], Version, ErrNewer)
	default:
		return 0, nil, Damaged("it does not match its checksum")
	}
}

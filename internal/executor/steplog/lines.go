package steplog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// A log's blob has a line for each chunk: a checksum in hex, a space, and the chunk as JSON.
// So any part of it can be checked by itself. Format version 1 had only the JSON.
const sumBytes = len("01234567 ")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Lines makes the lines of one blob, in order.
type Lines struct {
	Key string
	// Offset is where the next line starts.
	Offset int64
}

// Append adds a chunk's line to data.
func (l *Lines) Append(data []byte, chunk model.Chunk) []byte {
	start := len(data)
	buffer := bytes.NewBuffer(append(data, make([]byte, sumBytes)...))
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(chunk) // Strings always encode.
	line := buffer.Bytes()[start:]
	copy(line, l.sum(line[sumBytes:]))
	l.Offset += int64(len(line))
	return buffer.Bytes()
}

// sum covers the line's place too, so that one which has moved is damaged.
func (l *Lines) sum(text []byte) []byte {
	place := crc32.Checksum(fmt.Appendf(nil, "%s@%d", l.Key, l.Offset), castagnoli)
	return fmt.Appendf(nil, "%08x ", crc32.Update(place, castagnoli, text))
}

// parse reads the next line, which ends in its line break.
func (l *Lines) parse(line []byte, summed bool) (chunk model.Chunk, err error) {
	text := line
	if summed {
		text = line[min(sumBytes, len(line)):]
	}
	if summed && !bytes.HasPrefix(line, l.sum(text)) || json.Unmarshal(text, &chunk) != nil {
		return chunk, codec.Damaged("the blob %q has changed at byte %d or soon after", l.Key, l.Offset)
	}
	l.Offset += int64(len(line))
	return chunk, nil
}

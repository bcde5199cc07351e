package steplog

import (
	"slices"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
)

// maxChunkBytes bounds the bytes that make one chunk, so that reading is bounded too.
const maxChunkBytes = 32 << 10

// Text converts what a process wrote to valid UTF-8, as JSON would: each stray
// byte becomes U+FFFD. Every store and transport then keeps the same text.
func Text(printed []byte) string {
	if utf8.Valid(printed) {
		return string(printed)
	}
	return string([]rune(string(printed)))
}

// stream cuts bytes into chunks, between characters.
type stream struct {
	recorder *Recorder
	origin   model.Chunk
	// partial is the start of a character whose end is yet to be written.
	partial []byte
}

func (s *stream) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, maxChunkBytes) {
		if len(s.partial) > 0 {
			piece = append(s.partial, piece...)
		}
		whole := wholeCharacters(piece)
		s.emit(piece[:whole])
		s.partial = slices.Clone(piece[whole:])
	}
	return len(p), nil
}

func (s *stream) Close() error {
	s.emit(s.partial)
	s.partial = nil
	return nil
}

func (s *stream) emit(printed []byte) {
	if len(printed) > 0 {
		chunk := s.origin
		chunk.Text = Text(printed)
		s.recorder.add(chunk)
	}
}

// wholeCharacters returns the length of p less an unfinished last character.
func wholeCharacters(p []byte) int {
	for i := len(p) - 1; i >= 0 && i > len(p)-utf8.UTFMax; i-- {
		if utf8.RuneStart(p[i]) && !utf8.FullRune(p[i:]) {
			return i
		}
	}
	return len(p)
}

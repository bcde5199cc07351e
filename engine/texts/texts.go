// Package texts decodes, cuts and quotes text for messages and documents. It performs no I/O.
//
// It is not promised to other modules: use package engine.
package texts

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file as UTF-8, without its byte order mark. With none, it is taken to be UTF-8, which is not checked.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // It replaces what it cannot decode.
	return string(text)
}

// Clip returns up to so many bytes of a text, in whole characters.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	for bytes > 0 && !utf8.RuneStart(text[bytes]) {
		bytes--
	}
	return text[:bytes]
}

// Excerpt makes one line of the first bytes of a text, and marks a cut with dots.
func Excerpt(text string, bytes int) string {
	if len(text) > bytes {
		text = Clip(text, bytes) + "..."
	}
	return strings.Join(strings.Fields(text), " ")
}

// JSON is json.Marshal, but leaves <, > and & as they are.
func JSON[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// RedactURL drops the parts of a URL that may hold credentials: its user, query and fragment.
func RedactURL(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		scheme, rest = "", address
	}
	// By hand, since the address may be one that does not parse.
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	if !ok {
		return rest
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}

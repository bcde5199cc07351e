package mask

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// Once a secret is among a run's values, expressions take it apart and messages
// cut it short. What they leave is no spelling of it, but is made of its pieces.

// pieceBytes is the length of the shortest piece that is hidden.
const pieceBytes = 8

// piece is that many bytes in a row, with their letters in lower case.
type piece uint64

func (p piece) followedBy(b byte) piece {
	if 'A' <= b && b <= 'Z' {
		b += 'a' - 'A'
	}
	return p<<8 | piece(b)
}

func (s *Set) addPieces(secret string) {
	var p piece
	for i := range len(secret) {
		p = p.followedBy(secret[i])
		if i >= pieceBytes-1 && tells(secret[i+1-pieceBytes:i+1]) {
			s.pieces[p] = true
		}
	}
}

// tells is false for a piece that is mostly indentation or a rule, as any text may be, or has a blank at an end.
func tells(text string) bool {
	blanks := 0
	for i := range len(text) {
		if text[i] <= ' ' || text[i] == '-' {
			blanks++
		}
	}
	return blanks <= len(text)/2 && text[0] > ' ' && text[len(text)-1] > ' '
}

// scanPieces is scan with each run of pieces as a span, whose secret is its own text.
func (s *Set) scanPieces(text string) []span {
	var runs []span
	var p piece
	for i := range len(text) {
		p = p.followedBy(text[i])
		start := i + 1 - pieceBytes
		switch {
		case start < 0 || !s.pieces[p]:
		case len(runs) > 0 && start < runs[len(runs)-1].end:
			runs[len(runs)-1].end = i + 1
		default:
			runs = append(runs, span{start: start, end: i + 1})
		}
	}
	spans, _ := s.scan([]byte(text))
	for _, run := range runs {
		for run.start > 0 && !utf8.RuneStart(text[run.start]) {
			run.start--
		}
		for run.end < len(text) && !utf8.RuneStart(text[run.end]) {
			run.end++
		}
		spans = append(spans, span{run.start, run.end, text[run.start:run.end]})
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// HidePieces is Hide, and also hides any 8 bytes in a row of a secret, in either case.
func (s *Set) HidePieces(text string) string {
	if s.Empty() || text == "" {
		return text
	}
	return replace(text, s.scanPieces(text))
}

// PiecesIn is In, and also lists the pieces that HidePieces would hide.
func (s *Set) PiecesIn(text string) []string {
	if s.Empty() || text == "" {
		return nil
	}
	return secretsOf(s.scanPieces(text))
}

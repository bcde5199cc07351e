package mask

import (
	"slices"
	"unicode/utf8"
)

const (
	escape = 0x1b
	// maxNoiseBytes bounds what may stand between two characters of a secret, and so what a stream holds back.
	maxNoiseBytes = 256
	// wrapsAfter is how much of an encoding must match before a line break may interrupt it. Were
	// it less, the end of many an ordinary line would be held back until the next one came.
	wrapsAfter = 4
)

// pattern is a text that gives a secret away. Programs differ in which characters
// they escape, and how, so each character is matched by itself, in any of its spellings.
type pattern struct {
	secret, text string
	// wraps is set for an encoding, which may be broken into lines.
	wraps bool
	// second is the second byte of every match that has no noise there, or 0 if they differ.
	second byte
}

// rulesOut spares match nearly all the places that have the right first byte.
func (p *pattern) rulesOut(second byte) bool {
	return p.second != 0 && second != p.second && second >= ' '
}

func (p *pattern) firstBytes() []byte {
	firsts := []byte{p.text[0]}
	for _, spelling := range spellings(firstCharacter(p.text)) {
		firsts = append(firsts, spelling[0])
	}
	slices.Sort(firsts)
	return slices.Compact(firsts)
}

func firstCharacter(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}

// match returns the length of the longest start of text that spells the pattern, and whether more text could make one longer.
func (p *pattern) match(text []byte) (length int, open bool) {
	// ends has every place that the characters so far can reach.
	var buffers [2][8]int
	ends, next := append(buffers[0][:0], 0), buffers[1][:0]
	for done := 0; done < len(p.text) && len(ends) > 0; {
		character := firstCharacter(p.text[done:])
		for _, at := range ends {
			var cut bool
			next, cut = p.step(next, text, at, done, character)
			open = open || cut
		}
		ends, next, done = next, ends[:0], done+len(character)
	}
	if len(ends) == 0 {
		return 0, open
	}
	return slices.Max(ends), open
}

// step adds to ends the places after each spelling of a character that stands at a place, or after the noise there.
// cut reports that the text ends before one of them could.
func (p *pattern) step(ends []int, text []byte, at, done int, character string) (_ []int, cut bool) {
	forms := spellings(character)
	for limit := at + maxNoiseBytes; at <= limit; {
		rest := text[at:]
		for _, form := range forms {
			switch {
			case len(rest) < len(form):
				cut = cut || form[:len(rest)] == string(rest)
			case string(rest[:len(form)]) == form && !slices.Contains(ends, at+len(form)):
				ends = append(ends, at+len(form))
			}
		}
		skipped := noise(rest, p.wraps && done >= wrapsAfter)
		if done == 0 || skipped == 0 {
			break
		}
		at += skipped
	}
	return ends, cut
}

// noise returns the length of what a terminal would not show at the start of text: a
// sequence such as sets a colour, or a control character. One that is cut short takes all the text.
func noise(text []byte, lineBreaks bool) int {
	switch {
	case len(text) == 0 || text[0] >= ' ' || text[0] == '\t':
		return 0
	case (text[0] == '\n' || text[0] == '\r') && !lineBreaks:
		return 0
	case text[0] != escape:
		return 1
	}
	// ECMA-48: a control sequence has parameters before its final byte, and any other only intermediate bytes.
	length, lowestFinal := 1, byte('0')
	if len(text) > 1 && text[1] == '[' {
		length, lowestFinal = 2, '@'
	}
	for length < min(len(text), maxNoiseBytes) && text[length] >= ' ' && text[length] < lowestFinal {
		length++
	}
	return min(length+1, len(text))
}

func isWord(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' }

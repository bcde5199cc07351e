package mask

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// ownEscapes are the spellings that some characters have beside those that all have.
var ownEscapes = map[string][]string{
	"\n": {`\n`, "\r\n"}, "\r": {`\r`}, "\t": {`\t`}, "\a": {`\a`}, "\b": {`\b`}, "\f": {`\f`}, "\v": {`\v`},
	"\x1b": {`\e`, `\E`}, " ": {"+", "%2B", "&nbsp;"},
	"&": {"&amp;", "&amp;amp;"}, "<": {"&lt;"}, ">": {"&gt;"},
	// A quote within the same quotes: as shells write it, and doubled as in SQL, YAML and CSV.
	`"`: {"&quot;", `""`},
	"'": {"&apos;", `'\''`, `'"'"'`, `'\"'\"'`, `''`, `'"'`, `'"'"`, `"'"'`, `'"`, `'"''`, `'\'`, `\''`},
}

var (
	asciiSpellings = sync.OnceValue(func() (table [utf8.RuneSelf][]string) {
		for b := range table {
			table[b] = spell(string(rune(b)))
		}
		return table
	})
	// otherSpellings has a []string for each other character that a secret has had.
	otherSpellings sync.Map
)

// spellings lists the ways in which programs write a character, or a byte that is not part of one.
func spellings(character string) []string {
	if character[0] < utf8.RuneSelf {
		return asciiSpellings()[character[0]]
	}
	forms, known := otherSpellings.Load(character)
	if !known {
		forms, _ = otherSpellings.LoadOrStore(strings.Clone(character), spell(character))
	}
	return forms.([]string)
}

func spell(character string) []string {
	if isWord(character[0]) {
		return []string{character}
	}
	r, _ := utf8.DecodeRuneInString(character)
	forms := append([]string{character, string(r), `\` + character}, ownEscapes[character]...)
	for _, format := range []string{`%%%02x`, `%%25%02x`, `\x%02x`, `\%03o`} {
		forms = append(forms, eachUnit(format, []byte(character))...)
	}
	forms = append(forms, eachUnit(`\u%04x`, utf16.Encode([]rune{r}))...)
	for _, format := range []string{`\x%02x`, `\U%08x`, `\u{%x}`, `&#x%x;`, `&#%d;`, `&#%03d;`} {
		forms = append(forms, eachUnit(format, []rune{r})...)
	}
	// What is escaped may be escaped once more, as JSON within JSON is.
	for _, form := range forms {
		doubled := strings.ReplaceAll(form, `\`, `\\`)
		forms = append(forms, doubled, strings.ReplaceAll(doubled, `"`, `\"`))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// eachUnit formats the bytes or code points of a character, with hexadecimal digits in either case.
func eachUnit[T byte | uint16 | rune](format string, units []T) []string {
	upperFormat := strings.NewReplacer("2x", "2X", "4x", "4X", "8x", "8X", "%x", "%X").Replace(format)
	var lower, upper string
	for _, unit := range units {
		lower, upper = lower+fmt.Sprintf(format, unit), upper+fmt.Sprintf(upperFormat, unit)
	}
	return []string{lower, upper}
}

// minEncodedBytes is how long a secret must be for a part of its encoding not to turn up by chance.
const minEncodedBytes = 6

// encodings returns the patterns of a secret in base64 and in hexadecimal.
func encodings(secret string) (patterns []*pattern) {
	var texts []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		texts = append(texts, encoding.EncodeToString([]byte(secret)), encoding.EncodeToString([]byte(secret+"\n")))
		// Within a longer text, such as user:password, it may start at any byte of a group of three.
		// The characters at its ends then depend on its neighbours too, and are left out.
		for before := 0; before < 3 && len(secret) >= minEncodedBytes; before++ {
			encoded := encoding.EncodeToString(append(make([]byte, before), secret...))
			texts = append(texts, encoded[(before*8+5)/6:(before+len(secret))*8/6])
		}
	}
	if len(secret) >= minEncodedBytes {
		digits := hex.EncodeToString([]byte(secret))
		texts = append(texts, digits, strings.ToUpper(digits))
	}
	for _, text := range texts {
		if len(text) >= 3*wrapsAfter { // for a line break that comes too early to be passed over
			texts = append(texts, text[wrapsAfter-1:])
		}
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		patterns = append(patterns, &pattern{secret: secret, text: text, wraps: true})
	}
	return patterns
}

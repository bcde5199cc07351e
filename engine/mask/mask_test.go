package mask_test

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/mask"
)

func TestEverySpellingIsHidden(t *testing.T) {
	const quoted, wide = `Tr0ub'4dor&3"x\Z`, "é<a> 😀/z"
	s := mask.Of("made/up+marmalade=", quoted, wide, "hunter2\n", "Bearer xyz", "{\n  \"key\": 1\r\n}", "it''s", "", "\xffraw")
	for name, text := range map[string]string{
		"as it is":          quoted,
		"Python's quote":    "made/up%2Bmarmalade%3D",
		"a query":           "made%2Fup%2bmarmalade%3d",
		"a query in one":    "made%252Fup%252Bmarmalade%253D",
		"a form":            "%C3%A9%3Ca%3E+%F0%9F%98%80%2Fz",
		"set -x":            `Tr0ub'\''4dor&3"x\Z`,
		"shlex.quote":       `Tr0ub'"'"'4dor&3"x\Z`,
		"ash, two quotes":   `it'"''"'s`,
		"printf %q":         `Tr0ub\'4dor\&3\"x\\Z`,
		"printf %q, bytes":  `\303\251<a> \360\237\230\200/z`,
		"repr":              `Tr0ub\'4dor&3"x\\Z`,
		"repr of bytes":     `\xc3\xa9<a> \xf0\x9f\x98\x80/z`,
		"ascii":             `\xe9<a> \U0001f600/z`,
		"Go's JSON":         `Tr0ub'4dor\u00263\"x\\Z`,
		"PHP's JSON":        `\u00e9<a> \ud83d\ude00\/z`,
		"JSON in JSON":      `Tr0ub'4dor\\u00263\\\"x\\\\Z`,
		"Python's HTML":     `Tr0ub&#x27;4dor&amp;3&quot;x\Z`,
		"Go's HTML":         `Tr0ub&#39;4dor&amp;3&#34;x\Z`,
		"SQL":               `Tr0ub''4dor&3"x\Z`,
		"grep --color":      "hun\x1b[01;31m\x1b[Kter\x1b[m\x1b[K2",
		"tput":              "h\x1b(B\x1b[munter2",
		"UTF-16":            "h\x00u\x00n\x00t\x00e\x00r\x002",
		"base64":            "aHVudGVyMg==",
		"base64 of a line":  "aHVudGVyMgo=",
		"hexadecimal":       "68756E74657232",
		"a header's token":  "xyz",
		"one of its lines":  `"key": 1`,
		"bytes":             "\xffraw",
		"bytes made a text": "\uFFFDraw",
	} {
		if got := s.Hide("(" + text + ")"); got != "(***)" {
			t.Errorf("%s: %q is shown as %q", name, text, got)
		}
		if len(s.In(text)) != 1 {
			t.Errorf("%s: %q holds %q", name, text, s.In(text))
		}
	}
	for text, want := range map[string]string{
		"hunter2hunter2": "******", "hunter\n2 { hunter3 }": "hunter\n2 { hunter3 }", "\x1b[1mhunter2\x1b[m": "\x1b[1m***\x1b[m",
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestBase64IsHiddenWhereverItStartsAndWraps(t *testing.T) {
	const secret = "correct>horse?battery~staple"
	s := mask.Of(secret)
	for before := range 120 {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString([]byte(strings.Repeat("u", before) + secret + "\nmore"))
			var wrapped strings.Builder
			for line := range slices.Chunk([]byte(encoded), 76) {
				wrapped.WriteString(string(line) + "\n")
			}
			shown := strings.ReplaceAll(s.Hide(wrapped.String()), "\n", "")
			if hidden := len(encoded) - len(shown) + len(mask.Stars); hidden < len(secret)*4/3-5 {
				t.Fatalf("after %d bytes, %q is shown as %q", before, encoded, shown)
			}
		}
	}
}

func TestPiecesAreHidden(t *testing.T) {
	s := mask.Of(`{"user": "bob",          "password": "qZ7wXk92PvLm"}`, "pin", "пароль-один")
	for text, want := range map[string]string{
		"-p qZ7wXk92PvLm": "-p ***", "QZ7WXK92PVLM": "***", "when 'qZ7wXk92P...'": "when '***...'", "a pin": "a ***",
		"bob           stays": "bob           stays", "Жроль-одЖ": "Ж***",
	} {
		if got := s.HidePieces(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
	if got := s.PiecesIn("curl -u bob:qZ7wXk92PvLm pin"); !slices.Equal(got, []string{"pin", "qZ7wXk92PvLm"}) {
		t.Errorf("the pieces are %q", got)
	}
}

func TestAStreamAgreesWithHideHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int, parts ...string) (text string) {
		for range length {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		s := mask.Of(word(1+random.IntN(4), "a", "a", "b", "'", `\`), word(2+random.IntN(6), "a", "b", "é"))
		text := word(40, "a", "a", "a", "b", "b", "'", `\`, "%27", "é", `\u00e9`, "\x1b[1m", "\x1b", "\n", "YWFh")
		var stream mask.Stream
		var got []byte
		for rest := text; rest != ""; {
			n := min(len(rest), random.IntN(5))
			got, rest = append(got, stream.Next(s, []byte(rest[:n]))...), rest[n:]
		}
		got = append(got, stream.Rest(s)...)
		if string(got) != s.Hide(text) {
			t.Fatalf("%q streams as %q, and is hidden as %q", text, got, s.Hide(text))
		}
	}
}

func TestAStreamHoldsBackNoFinishedLine(t *testing.T) {
	s := mask.Of("hunter2", "a-much-longer-secret-than-that")
	for _, line := range []string{"a\n", "hunter\n", "Y\n", "step 6\n", "is hunter2\n"} {
		if got := new(mask.Stream).Next(s, []byte(line)); string(got) != s.Hide(line) {
			t.Errorf("%q streams as %q", line, got)
		}
	}
}

func BenchmarkHide(b *testing.B) {
	s := mask.Of("hunter2", "made/up+marmalade=", "AKIAIOSFODNN7EXAMPLE")
	text := strings.Repeat("2026-01-02T10:11:12Z INFO copied \"backups/main/part-0042.gz\" in 12.5 ms (status 200)\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.Hide(text)
	}
}

func TestASearchFindsASecretHoweverTheTextIsCut(t *testing.T) {
	s, text := mask.Of("hunter2", "open sesame", "absent"), []byte("a hunter2 b open%20sesame")
	for size := 1; size <= len(text); size++ {
		var search mask.Search
		for part := range slices.Chunk(text, size) {
			search.Next(s, part)
		}
		if want := []string{"hunter2", "open sesame"}; !slices.Equal(search.Found, want) {
			t.Errorf("in parts of %d it finds %q", size, search.Found)
		}
	}
}

package document

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stile-workflows/stile/engine/model"
)

func read(text string) (*Node, *Report) {
	report := &Report{}
	return ReadOne(model.File{Name: "f", Data: []byte(text)}, report), report
}

func lines(report *Report) string {
	var all []string
	for _, problem := range report.Problems() {
		all = append(all, problem.String())
	}
	return strings.Join(all, "\n")
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEverySpellingReadsAlike(t *testing.T) {
	const (
		plain = "a:\n  k: 1\n  s: |\n    é/😀\n    two\nb:\n  k: 2\n  s: |\n    é/😀\n    two\n"
		want  = `{"a":{"k":1,"s":"é/😀\ntwo\n"},"b":{"k":2,"s":"é/😀\ntwo\n"}}`
	)
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	for name, text := range map[string]string{
		"plain":                plain,
		"CRLF":                 crlf,
		"CR":                   strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":                  "\ufeff" + plain,
		"UTF-16LE":             inUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16BE":             inUTF16("\ufeff"+plain, binary.BigEndian),
		"empty documents":      "---\n# none\n---\n" + plain + "...\n---\n",
		"directive":            "%YAML 1.2\n---\n" + plain,
		"merge key":            "a: &a {k: 1, s: \"é/😀\\ntwo\\n\"}\nb: {k: 2, <<: *a}",
		"list of merges":       "a: &a {k: 1, s: \"é/😀\\ntwo\\n\"}\nb: {<<: [{k: 2}, *a]}",
		"JSON":                 want,
		"JSON, tabs, escapes":  "{\n\t\"a\": {\"k\": 1, \"s\": \"\\u00e9\\/\\ud83d\\ude00\\ntwo\\n\"},\n\t\"b\"\n\t: {\"k\": 2, \"s\": \"é/😀\\ntwo\\n\"}\n}\n",
		"JSON, trailing comma": strings.TrimSuffix(want, "}") + ",}",
	} {
		root, report := read(text)
		if root == nil || root.JSON(report) != want || lines(report) != "" {
			t.Errorf("%s: got %+v, with problems %q", name, root, lines(report))
		}
	}
}

func TestScalarsFollowYAML11(t *testing.T) {
	for _, c := range []struct{ written, json, scalar string }{
		{"no", "false", "false"}, {"Y", "true", "true"}, {"on", "true", "true"}, {"true", "true", "true"},
		{"3.10", "3.1", "3.1"}, {"2.0", "2", "2"}, {"007", "7", "7"}, {"010", "8", "8"}, {"08", "8", "8"},
		{"0x1F", "31", "31"}, {"1_000", "1000", "1000"}, {"-5", "-5", "-5"}, {".5", "0.5", "0.5"},
		{"1e21", "1e+21", "1000000000000000000000"},
		{"12345678901234567890", "12345678901234567890", "12345678901234567000"},
		{"1.2.3", `"1.2.3"`, "1.2.3"}, {"2024-01-02", `"2024-01-02"`, "2024-01-02"}, {"12:30", `"12:30"`, "12:30"},
		{"-inf", `"-inf"`, "-inf"}, {"a<b", `"a\u003cb"`, "a<b"},
	} {
		root, report := read("v: " + c.written)
		if got := root.Get("v").JSON(&Report{}); got != c.json {
			t.Errorf("%s as JSON is %s, want %s", c.written, got, c.json)
		}
		if got := Decode[Scalar](root.Get("v"), report).Value; got != c.scalar {
			t.Errorf("%s as text is %s, want %s", c.written, got, c.scalar)
		}
		if warned := strings.HasPrefix(lines(report), "f:1:4: warning: "+c.written+" is read as "); warned != (c.written != c.scalar) {
			t.Errorf("%s: problems are %q", c.written, lines(report))
		}
	}
	root, report := read(`["no", '007', !!str 1.0, !!int "3", !!binary aGk=]`)
	if got, want := root.JSON(report), `["no","007","1.0",3,"hi"]`; got != want || lines(report) != "" {
		t.Errorf("got %s and %q, want %s", got, lines(report), want)
	}
}

func aliasTower(leaf string, floors int) string {
	text := "a0: &a0 " + leaf + "\n"
	for i := 1; i <= floors; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestUnreadableFiles(t *testing.T) {
	deep := func(inner string, levels int) string {
		return strings.Repeat("[", levels) + inner + strings.Repeat("]", levels)
	}
	for _, c := range []struct{ text, want string }{
		{"a: 1\nb: 2\na: 3", `f:3:1: error: duplicate key "a"; it is already set on line 1`},
		{"{\"a\": 1,\n \"é\": 2, \"a\": 3}", `f:2:10: error: duplicate key "a"`},
		{"a:\n\t- b", "f:2:1: error: not valid YAML: the line is indented with a tab"},
		{"a: b: c", `f:1:5: error: not valid YAML: mapping values are not allowed in this context; check the indentation`},
		{"a: 1\nb: [1,\n", "f:2:"},
		{"a: {{x}}", "f:1:4: error: a key must be text; put text that starts with {{ in quotes"},
		{"a: {{x}}-y", "put text that starts with {{ in quotes"},
		{"a: 1\nb: *c", "f:2:4: error: not valid YAML: unknown anchor 'c'"},
		{"a: &a [*a]", "f:1:8: error: the alias *a is inside its own anchor"},
		{"a: {<<: 1}", "<< merges a map or a list of maps, not a number"},
		{"a: 1\nb: caf\xe9", "f:2:7: error: byte 0xE9 is not UTF-8"},
		{"a: 1\nb: \x1b[0m", "f:2:4: error: the control character U+001B"},
		{"```yaml\na: 1\n```", "remove the Markdown fence"},
		{"{{- if .Values.on }}\na: 1\n{{- end }}", "this looks like a Helm template"},
		{"a: 1\nb:\u00a02\nc: 3", "no-break space"},
		{"// note\n{\"a\": 1}", "a comment starts with #"},
		{"a: 1\n---\nb: 2", "f:3:1: error: a second document starts here"},
		{strings.Repeat("#", maxFileBytes+1), "f: error: the file is larger than the limit of 8 MiB"},
		{strings.Repeat("1,", maxSeparators+1), "limit of 500000 lines and commas"},
		{aliasTower("x", 30), "limit of 1000000 values"},
		{aliasTower(strings.Repeat("x", 1<<16), 3), "limit of 32 MiB"},
		{deep("", maxDepth+1), "limit of 200 levels"},
		{"a: " + deep("", maxDepth), "limit of 200 levels"},
		{"a: " + deep("", 20_000), "limit of 200 levels"},
		{"a: &a " + deep("", 150) + "\nb: " + deep("*a", 150), "f:2:154: error: values are nested deeper"},
	} {
		if _, report := read(c.text); !report.Failed() || !strings.Contains(lines(report), c.want) {
			t.Errorf("%.40q: got %q, want %q", c.text, lines(report), c.want)
		}
	}
}

func TestDocumentsBeforeABrokenOneAreKept(t *testing.T) {
	documents := Read(model.File{Data: []byte("a: 1\n---\nb: 1\nb: 2\n---\nc: [")})
	if len(documents) != 3 || documents[0].Problems != nil || documents[1].Root.TextOf("b") != "1" ||
		len(documents[1].Problems) != 1 || documents[2].Root != nil {
		t.Errorf("got %+v", documents)
	}
}

package source

import (
	"regexp"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/ansible/jinja"
)

// word runs up to white space that is outside quotes and tags.
var (
	word = regexp.MustCompile(`(?s)(?:\{\{.*?\}\}|\{%.*?%\}|"(?:\{\{.*?\}\}|[^"\\]|\\.)*"|'(?:\{\{.*?\}\}|[^'\\]|\\.)*'|\\.|\S)+`)
	pair = regexp.MustCompile(`(?s)^(\w+)=(.*)$`)
)

// Pairs takes the words of the form key=value out of a text, if their keys are wanted, and returns them and the rest.
func Pairs(text string, wanted func(key string) bool) (pairs *jinja.Dict, rest string) {
	pairs = jinja.NewDict()
	end := 0
	for _, at := range word.FindAllStringIndex(text, -1) {
		if match := pair.FindStringSubmatch(text[at[0]:at[1]]); match != nil && wanted(match[1]) {
			pairs.Set(match[1], jinja.Unescape(unquoted(match[2])))
			rest, end = rest+strings.TrimRight(text[end:at[0]], " "), at[1]
		}
	}
	rest += text[end:]
	if end > 0 {
		rest = strings.TrimSpace(rest)
	}
	return pairs, rest
}

// AnyKey wants every pair.
func AnyKey(string) bool { return true }

func unquoted(text string) string {
	if len(text) > 1 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

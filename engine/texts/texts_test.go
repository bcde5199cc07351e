package texts_test

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/texts"
)

func TestACutKeepsCharactersWhole(t *testing.T) {
	for bytes, want := range []string{"", "a", "a", "aé", "aé", "aé", "aé日", "aé日"} {
		if got := texts.Clip("aé日", bytes); got != want {
			t.Errorf("%d bytes gave %q, want %q", bytes, got, want)
		}
	}
}

func TestAnExcerptIsOneLine(t *testing.T) {
	for text, want := range map[string]string{" a\n\tb ": "a b", "one two three": "one two..."} {
		if got := texts.Excerpt(text, 7); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestJSONLeavesMarkupAlone(t *testing.T) {
	if got, err := texts.JSON([]string{`<a href="&">`}); got != `["<a href=\"&\">"]` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRedactURL(t *testing.T) {
	for line := range strings.Lines(`https://me:p@ss@host/a@b?sig=1#f https://host/a@b
		https://token@host https://host
		http://host/%zz?sig=1 http://host/%zz
		git@host:a/b.git git@host:a/b.git`) {
		pair := strings.Fields(line)
		if got := texts.RedactURL(pair[0]); got != pair[1] {
			t.Errorf("%s gave %s", pair[0], got)
		}
	}
}

package tester

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/texts"
)

// listed words some names for a message, each once.
func listed(names []string) string {
	const mostShown = 20
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > mostShown:
		names = append(names[:mostShown], "...")
	}
	return strings.Join(names, ", ")
}

// written spells a duration as a test file may.
func written(d time.Duration) (text string) {
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}} {
		if d >= unit.size {
			text, d = fmt.Sprintf("%s%d%s", text, d/unit.size, unit.name), d%unit.size
		}
	}
	if d > 0 || text == "" {
		text += d.String()
	}
	return text
}

// shown quotes a text, so that its white space can be seen.
func shown(text string) string {
	const mostBytes = 2000
	if len(text) > mostBytes {
		return strconv.Quote(texts.Clip(text, mostBytes)) + "..."
	}
	return strconv.Quote(text)
}

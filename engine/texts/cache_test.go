package texts

import (
	"strconv"
	"strings"
	"testing"
)

func TestTableCompilesOnceAndStaysBounded(t *testing.T) {
	var table Cache[int]
	calls := 0
	compile := func(text string) (int, error) { calls++; return len(text), nil }
	for range 3 {
		if n, err := table.Get("abc", compile); n != 3 || err != nil || calls != 1 {
			t.Fatalf("got %d, %v after %d compilations", n, err, calls)
		}
	}
	for i := range 2 * maxEntries {
		table.Get(strconv.Itoa(i), compile) //nolint:errcheck // compile cannot fail
		if len(table.values) > maxEntries {
			t.Fatalf("%d entries", len(table.values))
		}
	}
	for _, letter := range []string{"a", "b", "c"} {
		table.Get(strings.Repeat(letter, maxKeyBytes/2), compile) //nolint:errcheck // compile cannot fail
		if table.keyBytes > maxKeyBytes {
			t.Fatalf("%d bytes of keys", table.keyBytes)
		}
	}
}

package emulator

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// shownLogBytes is how much of the end of each log a failed test shows.
const shownLogBytes = 16 << 10

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Logs returns what the processes of a function, or "moto" or "dynalite", have
// printed so far. It may lag a moment behind the reply to a call.
func (c *Cloud) Logs(name string) string { return c.log(name).String() }

func (c *Cloud) log(name string) *logBuffer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.logs[name] == nil {
		c.logs[name] = &logBuffer{}
	}
	return c.logs[name]
}

func (c *Cloud) showLogs(t testing.TB) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.logs)) {
		if text := c.logs[name].String(); text != "" {
			t.Logf("the log of %s ends with:\n%s", name, text[max(0, len(text)-shownLogBytes):])
		}
	}
}

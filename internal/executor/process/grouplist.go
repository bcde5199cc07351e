package process

import (
	"fmt"
	"os"
	"strconv"
	"sync"
)

// groupLineBytes is the fixed width of a line, which lets one write replace it.
const groupLineBytes = 128 // a divisor of a page, so that no write is torn

// groupList is a nameless file with a line for each live group. The cleaner reads it
// only at the end, so it costs a step a few writes and no switch to another process.
type groupList struct {
	file *os.File

	mu    sync.Mutex
	lines int64
	free  []int64
}

// reserve returns a line for one group to use until it calls release.
func (l *groupList) reserve() (line int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.free) - 1; n >= 0 {
		line, l.free = l.free[n], l.free[:n]
		return line
	}
	l.lines++
	return l.lines - 1
}

// list shows a group to the cleaner. Its leader is 0 until it has started.
func (l *groupList) list(line int64, g group) error {
	if err := l.write(line, strconv.Itoa(g.leader)+" "+g.mark); err != nil {
		return fmt.Errorf("list the process for its cleaner: %w", err)
	}
	return nil
}

func (l *groupList) release(line int64) {
	_ = l.write(line, "")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = append(l.free, line)
}

func (l *groupList) write(line int64, text string) error {
	_, err := l.file.WriteAt(fmt.Appendf(nil, "%*s\n", groupLineBytes-1, text), line*groupLineBytes)
	return err
}

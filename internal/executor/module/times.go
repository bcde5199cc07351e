package module

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// fileTime is what a file's time is to be: one of these, or a time on the host's clock in touchLayout.
type fileTime string

const (
	timeKept fileTime = "preserve"
	timeNow  fileTime = "now"

	// touchLayout is Ansible's, and that of touch -t.
	touchLayout = "200601021504.05"
)

func (a *arguments) time(name, state string) fileTime {
	switch given := fileTime(a.text(name)); {
	case given == "" && state == "touch":
		return timeNow
	case given == "" || given == timeKept:
		return timeKept
	default:
		if _, err := time.Parse(touchLayout, string(given)); err != nil && given != timeNow {
			a.fail("%s must be preserve, now or a time such as 202401311530.00, not %q", name, given)
		}
		return given
	}
}

func (t *fileTask) setTimes(ctx context.Context, now entry) error {
	if t.accessed == timeNow && t.modified == timeNow { // which, unlike setting one, takes only the right to write
		t.commands.add("touch", now.path)
		return nil
	}
	if err := t.setTime(ctx, now.path, "-a", t.accessed, now.atime); err != nil {
		return err
	}
	return t.setTime(ctx, now.path, "-m", t.modified, now.mtime)
}

// clockScript spells a time in seconds on the host's clock, with the date of GNU and BusyBox or that of macOS.
const clockScript = `date -d "@$1" +%Y%m%d%H%M.%S 2>/dev/null || date -r "$1" +%Y%m%d%H%M.%S`

func (t *fileTask) setTime(ctx context.Context, path, option string, want fileTime, seconds int64) error {
	switch want {
	case timeKept:
	case timeNow:
		t.commands.add("touch", option, path)
	default:
		has, err := t.script(ctx, clockScript, nil, strconv.FormatInt(seconds, 10))
		if err != nil {
			return err
		}
		if fileTime(strings.TrimSpace(has)) != want {
			t.commands.add("touch", option, "-t", string(want), path)
		}
	}
	return nil
}

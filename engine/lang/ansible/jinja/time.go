package jinja

import (
	"fmt"
	"math"
	"time"

	"github.com/ncruces/go-strftime"
)

// moment is Python's datetime. It is in UTC, so that a run does not depend on the machine that drives it.
type moment struct{ time.Time }

// span is Python's timedelta, in seconds.
type span float64

const secondsInDay = 24 * 60 * 60

func now(c *call) Value {
	if layout := c.arg(1, "fmt", nil); layout != nil {
		return strftime.Format(Text(layout), c.Now.UTC())
	}
	return moment{c.Now.UTC()}
}

func toDatetime(c *call) Value {
	layout := Text(c.arg(0, "format", "%Y-%m-%d %H:%M:%S"))
	at, err := strftime.Parse(layout, c.text())
	if err != nil {
		failf("%.80q does not have the format %q", c.text(), layout)
	}
	return moment{at}
}

func strftimeFilter(c *call) Value {
	at := c.Now
	if second := c.arg(0, "second", nil); second != nil {
		seconds, ok := parseFloat(second)
		if !ok {
			failf("%.80s is not a number of seconds", repr(second))
		}
		at = time.Unix(int64(seconds), 0)
	}
	return strftime.Format(c.text(), at.UTC())
}

func (m moment) iso(separator string) string {
	if m.Nanosecond() < 1000 {
		return m.Format(time.DateOnly + separator + time.TimeOnly)
	}
	return m.Format(time.DateOnly + separator + time.TimeOnly + ".000000")
}

func (m moment) since(earlier moment) span { return span(m.UnixMicro()-earlier.UnixMicro()) / 1e6 }

func (m moment) field(name Value) (Value, bool) {
	return NewDict(
		"year", m.Year(), "month", int(m.Month()), "day", m.Day(), "hour", m.Hour(), "minute", m.Minute(), "second", m.Second(),
		"isoformat", function(func(*call) Value { return m.iso("T") }),
		"weekday", function(func(*call) Value { return (int(m.Weekday()) + 6) % 7 }),
		"timestamp", function(func(*call) Value { return float64(m.UnixMicro()) / 1e6 }),
		"strftime", function(func(c *call) Value { return strftime.Format(Text(c.need(0, "format")), m.Time) }),
	).Get(name)
}

func (s span) parts() (days, seconds int) {
	days = int(math.Floor(float64(s) / secondsInDay))
	return days, int(float64(s) - float64(days)*secondsInDay)
}

func (s span) field(name Value) (Value, bool) {
	days, seconds := s.parts()
	return NewDict("days", days, "seconds", seconds, "total_seconds", function(func(*call) Value { return float64(s) })).Get(name)
}

func (s span) String() string {
	days, seconds := s.parts()
	clock := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	switch days {
	case 0:
		return clock
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, clock)
	}
	return fmt.Sprintf("%d days, %s", days, clock)
}

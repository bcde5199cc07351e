package model

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	bareNumber  = regexp.MustCompile(`^[-+]?[\d.]+$`)
	leadingDays = regexp.MustCompile(`^([\d.]+)d(\d.*)?$`)
)

// ParseDuration reads a Go duration, which may start with days ("1d12h"), or a bare
// number of seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	days, rest := "0", text
	if bareNumber.MatchString(text) {
		rest += "s"
	} else if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, rest = match[1], cmp.Or(match[2], "0")
	}
	hourPerDay, daysErr := time.ParseDuration(days + "h")
	duration, err := time.ParseDuration(rest)
	switch {
	case duration < 0:
		return 0, fmt.Errorf("the duration %.80q is negative", text)
	case err != nil || daysErr != nil || hourPerDay > (math.MaxInt64-duration)/24:
		return 0, fmt.Errorf("%.80q is not a duration of at most 292 years; write seconds, or a form such as 90s, 1h30m or 2d", text)
	}
	return 24*hourPerDay + duration, nil
}

package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/internal/service/schedule"
)

// expression returns a rule in Scheduler's syntax, and the zone to read that in.
func expression(rule schedule.Rule) (text, zone string) {
	switch minutes := int64(rule.Every / time.Minute); {
	case minutes == 1:
		return "rate(1 minute)", "UTC"
	case minutes > 1:
		return fmt.Sprintf("rate(%d minutes)", minutes), "UTC"
	}
	// One of the two day fields must be ?, and Scheduler's Sunday is 1.
	days, weekdays := field(rule.Days, 1, 31), "?"
	if rule.Weekdays != schedule.AllWeekdays {
		days, weekdays = "?", field(rule.Weekdays<<1, 1, 7)
	}
	return fmt.Sprintf("cron(%s %s %s %s %s *)", field(rule.Minutes, 0, 59), field(rule.Hours, 0, 23), days, field(rule.Months, 1, 12), weekdays),
		rule.Zone.String()
}

// field spells a set out in numbers and ranges, which every field takes; not all take steps.
func field(set uint64, lowest, highest int) string {
	var parts []string
	for first := lowest; first <= highest; first++ {
		if set>>first&1 == 0 {
			continue
		}
		last := first
		for set>>(last+1)&1 == 1 {
			last++
		}
		switch {
		case first == lowest && last == highest:
			return "*"
		case first == last:
			parts = append(parts, strconv.Itoa(first))
		default:
			parts = append(parts, fmt.Sprintf("%d-%d", first, last))
		}
		first = last
	}
	return strings.Join(parts, ",")
}

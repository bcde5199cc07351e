package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Lambda's image has no zone files.

	"github.com/robfig/cron/v3"
)

// Timetable is the instants at which a schedule fires, all on whole minutes.
//
// It keeps EventBridge Scheduler's rules, in every home: a local time that does
// not exist is skipped, and one that repeats fires the first time only.
type Timetable []Rule

// Rule is an interval, or else a set of local times.
type Rule struct {
	// Every fires at its multiples since the Unix epoch.
	Every time.Duration

	Zone *time.Location
	// Each has a bit for each number that it allows. Sunday is 0. A day must
	// be in both Days and Weekdays, of which at least one allows all.
	Minutes, Hours, Days, Months, Weekdays uint64
}

// The sets that allow all.
const (
	AllDays     = 1<<32 - 2
	AllWeekdays = 1<<7 - 1
)

// starBit is how the parser marks a field that was written as * or ?.
const starBit = 1 << 63

// Parse reads Unix cron lines and descriptors. An empty zone is UTC.
func Parse(lines []string, zone string) (Timetable, error) {
	var timetable Timetable
	for _, line := range lines {
		rules, err := parseLine(strings.TrimSpace(line), cmp.Or(zone, "UTC"))
		if err == nil && rules.Next(time.Unix(0, 0)).IsZero() {
			err = errors.New("there is no such date")
		}
		if err != nil {
			return nil, fmt.Errorf("schedule %q: %w", line, err)
		}
		timetable = append(timetable, rules...)
	}
	return timetable, nil
}

func parseLine(line, zone string) (Timetable, error) {
	if !strings.HasPrefix(line, "TZ=") && !strings.HasPrefix(line, "CRON_TZ=") {
		line = "CRON_TZ=" + zone + " " + line
	}
	parsed, err := cron.ParseStandard(line + " ")
	if err != nil {
		return nil, err
	}
	if interval, ok := parsed.(cron.ConstantDelaySchedule); ok {
		if interval.Delay%time.Minute != 0 {
			return nil, errors.New("an interval must be whole minutes, such as @every 5m")
		}
		return Timetable{{Every: interval.Delay}}, nil
	}
	spec := parsed.(*cron.SpecSchedule)
	if spec.Location == time.Local {
		return nil, errors.New("the zone Local differs between machines; use a name such as America/New_York")
	}
	rule := Rule{
		Zone: spec.Location, Minutes: spec.Minute &^ starBit, Hours: spec.Hour &^ starBit,
		Days: spec.Dom &^ starBit, Months: spec.Month &^ starBit, Weekdays: spec.Dow &^ starBit,
	}
	if (spec.Dom|spec.Dow)&starBit != 0 {
		return Timetable{rule}, nil
	}
	// A line that restricts both fields fires on the days that either allows.
	byDay, byWeekday := rule, rule
	byDay.Weekdays, byWeekday.Days = AllWeekdays, AllDays
	return Timetable{byDay, byWeekday}, nil
}

// Next returns the first instant after t, in UTC, or the zero time if there is none.
func (tt Timetable) Next(t time.Time) (next time.Time) {
	for _, rule := range tt {
		if at := rule.Next(t); !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

// Has reports whether t is one of the instants.
func (tt Timetable) Has(t time.Time) bool { return tt.Next(t.Add(-time.Second)).Equal(t) }

// latest returns the last instant that is after from and not after to, or the zero time.
func (tt Timetable) latest(from, to time.Time) (latest time.Time) {
	for at := tt.Next(from); !at.IsZero() && !at.After(to); at = tt.Next(at) {
		latest = at
	}
	return latest
}

// Next is Timetable.Next for one rule.
func (r Rule) Next(t time.Time) time.Time {
	if seconds := int64(r.Every / time.Second); seconds > 0 {
		return time.Unix((t.Unix()/seconds+1)*seconds, 0).UTC()
	}
	// The search walks a wall clock, written as a time in UTC. Leap days can be eight years apart.
	wall := wallClock(t.In(r.Zone)).Truncate(time.Minute)
	for end := wall.AddDate(9, 0, 0); wall.Before(end); {
		step := time.Minute
		switch {
		case r.Months>>wall.Month()&1 == 0 || r.Days>>wall.Day()&1 == 0 || r.Weekdays>>wall.Weekday()&1 == 0:
			step = 24 * time.Hour
		case r.Hours>>wall.Hour()&1 == 0:
			step = time.Hour
		case r.Minutes>>wall.Minute()&1 == 1:
			if at := firstShowing(wall, r.Zone); at.After(t) {
				return at
			}
		}
		wall = wall.Truncate(step).Add(step)
	}
	return time.Time{}
}

func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing returns when a zone's clocks first show a time, or the zero time if they skip it.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		if at := wall.Add(-time.Duration(offset) * time.Second); wallClock(at.In(zone)).Equal(wall) {
			return at
		}
	}
	return time.Time{}
}

package schedule

import (
	"strings"
	"testing"
	"time"
)

func instant(text string) time.Time {
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return at
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ line, zone, from, want string }{
		{"30 2 * * 0", "America/New_York", "2027-03-01 00:00", "2027-03-07 07:30, 2027-03-21 06:30"},
		{"30 1 * * 0", "America/New_York", "2027-11-01 00:00", "2027-11-07 05:30, 2027-11-14 06:30"},
		{"30 * * * *", "America/New_York", "2027-11-07 06:00", "2027-11-07 07:30, 2027-11-07 08:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", "2027-10-31 00:30, 2027-11-01 01:30"},
		{"0 0 29 2 *", "", "2095-01-01 00:00", "2096-02-29 00:00, 2104-02-29 00:00"},
		{"0 0 13 * fri", "", "2027-01-09 00:00", "2027-01-13 00:00, 2027-01-15 00:00"},
		{"@monthly", "Asia/Tokyo", "2027-01-01 00:00", "2027-01-31 15:00, 2027-02-28 15:00"},
		{"@every 90m", "Asia/Tokyo", "2027-01-01 00:00", "2027-01-01 01:30, 2027-01-01 03:00"},
	} {
		timetable, err := Parse([]string{c.line}, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		first := timetable.Next(instant(c.from))
		if got := first.Format("2006-01-02 15:04, ") + timetable.Next(first).Format("2006-01-02 15:04"); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.line, c.zone, got, c.want)
		}
	}
}

func TestWhatCannotFireInBothHomesIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"@every 30s": "whole minutes", "0 0 30 2 *": "no such date", "TZ=Local 0 0 * * *": "Local", "TZ=UTC": "fields", "": "fields",
	} {
		if _, err := Parse([]string{line}, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

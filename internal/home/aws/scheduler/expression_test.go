package scheduler

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/stile-workflows/stile/events"
	"github.com/stile-workflows/stile/internal/service/schedule"
)

func parse(t *testing.T, zone string, lines ...string) schedule.Timetable {
	t.Helper()
	timetable, err := schedule.Parse(lines, zone)
	if err != nil {
		t.Fatal(err)
	}
	return timetable
}

func translate(timetable schedule.Timetable) (texts []string) {
	for _, rule := range timetable {
		text, zone := expression(rule)
		texts = append(texts, text+" "+zone)
	}
	return texts
}

func TestExpressions(t *testing.T) {
	for line, want := range map[string]string{
		"* * * * *":                    "cron(* * * * ? *) UTC",
		"30 2 * * 0":                   "cron(30 2 ? * 1 *) UTC",
		"*/20 9-17 * * mon-fri":        "cron(0,20,40 9-17 ? * 2-6 *) UTC",
		"0 0 * jan */2":                "cron(0 0 ? 1 1,3,5,7 *) UTC",
		"0 6 1,15 * 6":                 "cron(0 6 1,15 * ? *) UTC; cron(0 6 ? * 7 *) UTC",
		"@daily":                       "cron(0 0 * * ? *) UTC",
		"@weekly":                      "cron(0 0 ? * 1 *) UTC",
		"@every 1m":                    "rate(1 minute) UTC",
		"@every 1h30m":                 "rate(90 minutes) UTC",
		"CRON_TZ=Asia/Tokyo 0 9 * * ?": "cron(0 9 * * ? *) Asia/Tokyo",
	} {
		if got := strings.Join(translate(parse(t, "", line)), "; "); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestTheLongestExpressionFits(t *testing.T) {
	longest := 0
	for _, pattern := range []uint64{0xDB6DB6DB6DB6DB6D, 0xB6DB6DB6DB6DB6DB, 0x6DB6DB6DB6DB6DB6} { // two in each three
		text, _ := expression(schedule.Rule{
			Zone: time.UTC, Weekdays: schedule.AllWeekdays,
			Minutes: pattern & (1<<60 - 1), Hours: pattern & (1<<24 - 1), Days: pattern & schedule.AllDays, Months: pattern & (1<<13 - 2),
		})
		longest = max(longest, len(text))
	}
	if longest > 256 {
		t.Errorf("an expression has %d characters, and Scheduler takes 256", longest)
	}
}

func TestInputIsAFiringOnceItsPlaceholderIsFilled(t *testing.T) {
	var firing events.Firing
	err := json.Unmarshal([]byte(strings.Replace(input("nightly"), "<aws.scheduler.scheduled-time>", "2027-03-15T03:00:00Z", 1)), &firing)
	if want := (events.Firing{Version: 1, Schedule: "nightly", ScheduledTime: time.Date(2027, 3, 15, 3, 0, 0, 0, time.UTC)}); err != nil || firing != want {
		t.Errorf("got %+v, %v", firing, err)
	}
}

// asScheduler reads a cron expression by Scheduler's documented rules, and tells the local times that it allows.
func asScheduler(t *testing.T, text string) func(local time.Time) bool {
	fields := strings.Fields(strings.TrimSuffix(strings.TrimPrefix(text, "cron("), ")"))
	if len(fields) != 6 || fields[5] != "*" || (fields[2] == "?") == (fields[4] == "?") {
		t.Fatalf("Scheduler would refuse %s", text)
	}
	var sets [5][60]bool
	for i := range sets {
		for part := range strings.SplitSeq(strings.NewReplacer("*", "0-59", "?", "0-59").Replace(fields[i]), ",") {
			ends := strings.Split(part, "-")
			first, _ := strconv.Atoi(ends[0])
			last, _ := strconv.Atoi(ends[len(ends)-1])
			for n := first; n <= last; n++ {
				sets[i][n] = true
			}
		}
	}
	return func(at time.Time) bool {
		return sets[0][at.Minute()] && sets[1][at.Hour()] && sets[2][at.Day()] && sets[3][at.Month()] && sets[4][at.Weekday()+1]
	}
}

func randomField(r *rand.Rand, lowest, highest int) string {
	number := func() int { return lowest + r.IntN(highest-lowest+1) }
	a, b := number(), number()
	a, b = min(a, b), max(a, b)
	return []string{
		"*", "*", fmt.Sprint(a), fmt.Sprintf("%d-%d", a, b), fmt.Sprintf("*/%d", 1+r.IntN(4)),
		fmt.Sprintf("%d-%d/2", a, b), fmt.Sprintf("%d,%d,%d", b, number(), a),
	}[r.IntN(7)]
}

// The Unix line, its translation and the timer must agree on each minute of the days around a change of clocks.
func TestTranslationsFireAtTheSameInstants(t *testing.T) {
	r, fired := rand.New(rand.NewPCG(1, 2)), 0
	zones := []string{"UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"}
	for range 300 {
		line := strings.Join([]string{randomField(r, 0, 59), randomField(r, 0, 23), randomField(r, 1, 28), randomField(r, 1, 12), randomField(r, 0, 6)}, " ")
		timetable := parse(t, zones[r.IntN(len(zones))], line)
		zone := timetable[0].Zone
		from := time.Date(2027, 1, 1+r.IntN(365), 0, 0, 0, 0, zone)
		if _, change := from.ZoneBounds(); !change.IsZero() && change.Year() < 2030 {
			from = change.Add(-48 * time.Hour)
		}
		to := from.Add(96 * time.Hour)

		var allows []func(time.Time) bool
		for _, rule := range timetable {
			text, _ := expression(rule)
			allows = append(allows, asScheduler(t, text))
		}
		unix, _ := cron.ParseStandard(line)
		var want, got []int64
		shown := map[int64]bool{}
		for at := from; at.Before(to); at = at.Add(time.Minute) {
			_, offset := at.Zone()
			wall := at.Unix() + int64(offset)
			allowed := slices.ContainsFunc(allows, func(allow func(time.Time) bool) bool { return allow(at) })
			if allowed && !shown[wall] {
				want, shown[wall] = append(want, at.Unix()), true
			}
			if local := time.Unix(wall, 0).UTC(); r.IntN(40) == 0 && unix.Next(local.Add(-time.Second)).Equal(local) != allowed {
				t.Fatalf("%q and %q differ at %s", line, translate(timetable), at)
			}
		}
		for at := timetable.Next(from.Add(-time.Second)); at.Before(to); at = timetable.Next(at) {
			got = append(got, at.Unix())
		}
		fired += len(got)
		if !slices.Equal(got, want) {
			t.Fatalf("%q from %s: the timer fires %d times, and %q %d times", line, from, len(got), translate(timetable), len(want))
		}
	}
	if fired < 10_000 {
		t.Errorf("only %d firings were compared", fired)
	}
}

package schedule

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/record"
)

// missedShown is how many missed times a record lists.
const missedShown = 10

// missed is the Reason of a time that nothing delivered.
const missed = "Missed"

// Missed sums up the scheduled times that passed without a run, since nothing delivered them in time.
type Missed struct {
	Count int `json:"count"`
	// Latest lists the last few of them, in order.
	Latest []time.Time `json:"latest"`
}

func (m *Missed) add(at time.Time) {
	if i, listed := slices.BinarySearchFunc(m.Latest, at, time.Time.Compare); !listed {
		m.Count, m.Latest = m.Count+1, lastOf(slices.Insert(m.Latest, i, at), missedShown)
	}
}

// remove takes back a time that was delivered after all.
func (m *Missed) remove(at time.Time) {
	if i := slices.IndexFunc(m.Latest, at.Equal); i >= 0 {
		m.Count, m.Latest = m.Count-1, slices.Delete(m.Latest, i, i+1)
	}
}

// noteMissed counts the times up to until that were never decided on, and returns how many are new.
func (s *state) noteMissed(until time.Time) (count int) {
	from := max(s.Since, s.Checked)
	if len(s.Decided) == remembered {
		from = max(from, s.Decided[0])
	}
	timetable := s.timetable()
	for at := timetable.Next(from.Time()); !at.IsZero() && !at.After(until); at = timetable.Next(at) {
		if s.hasDecided(model.At(at)) {
			continue
		}
		s.Missed.add(at)
		s.Checked, count = model.At(at), count+1
		if at.After(s.Last.ScheduledTime) {
			s.Last = Outcome{ScheduledTime: at, Reason: missed, Message: "nothing was there to fire it in time"}
		}
	}
	return count
}

// overdue returns the latest time that can no longer be expected to start a run.
func (s *Schedules) overdue(stored *state) time.Time {
	patience := max(stored.deadline(), precision)
	if s.alarm != nil { // An Alarm repeats a delivery that failed.
		patience += settleAfter
	}
	return s.now().Add(-patience)
}

// reportMissed records and logs the times up to until that a schedule has missed.
func (s *Schedules) reportMissed(ctx context.Context, row record.Row[state], until time.Time, log *slog.Logger) error {
	count := row.Value.noteMissed(until)
	if count == 0 {
		return nil
	}
	row, err := s.states.Update(ctx, row.Name, func(stored *state, _ bool) (record.Action, error) {
		count = stored.noteMissed(until)
		return writeIf(count > 0), nil
	})
	if err == nil && count > 0 {
		log.WarnContext(ctx, "a schedule missed its time; startingDeadlineSeconds lets a run start late",
			"schedule", row.Name, "scheduledTime", row.Value.Checked.Time(), "missed", count)
	}
	return err
}

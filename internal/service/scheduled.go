package service

import (
	"context"
	"strings"
)

// ScheduleKind is the Owner.Kind of a schedule's runs.
const ScheduleKind = "schedule"

// Schedules is the Owner of that kind.
type Schedules interface {
	Owner
	// Complete makes a submission that of a run of the named schedule, by hand.
	Complete(ctx context.Context, name string, given Submission) (Submission, error)
}

// withSchedule returns the submission with the definition of the schedule that its Template names, if it names one.
func (s *Service) withSchedule(ctx context.Context, submission Submission) (Submission, error) {
	kind, name, _ := strings.Cut(submission.Template, "/")
	schedules, ok := s.owners[ScheduleKind].(Schedules)
	if !ok || name == "" || len(submission.File.Data) > 0 {
		return submission, nil
	}
	switch strings.ToLower(kind) {
	case "cronwf", "cwf", "cronworkflow", "cronworkflows":
		return schedules.Complete(ctx, name, submission)
	default:
		return submission, nil
	}
}

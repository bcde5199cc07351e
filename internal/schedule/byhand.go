package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/internal/service"
)

// Complete implements service.Schedules. It gives a submission all that a firing has, under what was given
// by hand. As in Argo, the run has the schedule's label, but is outside its policy, its counts and its history.
func (s *Schedules) Complete(ctx context.Context, name string, given service.Submission) (service.Submission, error) {
	stored, err := s.load(ctx, name)
	if err != nil {
		return given, err
	}
	definition, host := stored.Definition, given.Host
	given.File, given.Template = definition.File, ""
	given.Parameters = slices.Concat(definition.Parameters, given.Parameters)
	given.Labels = maps.Collect(maps.All(given.Labels))
	given.Labels[Label] = name

	given.Host = definition.Host
	given.Host.Runtime = cmp.Or(host.Runtime, definition.Host.Runtime)
	if len(host.Mounts) > 0 {
		given.Host.Mounts = host.Mounts
	}
	if len(host.Entrypoints) > 0 {
		given.Host.Entrypoints = host.Entrypoints
	}
	return given, nil
}

// Package metrics derives the engine's own measurements from what a pass did.
// Every home publishes them, beside the samples that workflows define.
package metrics

import (
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// The kinds of model.Metric.
const (
	Counter   = "counter"
	Gauge     = "gauge"
	Histogram = "histogram"
)

// seconds spans a quick step and a run of a day.
var seconds = []float64{0.01, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}

// The engine's metrics. Their labels have a few values each, whatever users run.
var (
	runsStarted  = model.Metric{Name: "runs_started_total", Kind: Counter, Help: "Runs that started, or were retried."}
	runsEnded    = model.Metric{Name: "runs_ended_total", Kind: Counter, Help: "Runs that ended."}
	runSeconds   = model.Metric{Name: "run_duration_seconds", Kind: Histogram, Buckets: seconds, Help: "How long runs took."}
	stepsEnded   = model.Metric{Name: "steps_ended_total", Kind: Counter, Help: "Steps that ended. One that is retried counts once."}
	stepSeconds  = model.Metric{Name: "step_duration_seconds", Kind: Histogram, Buckets: seconds, Help: "How long steps took, with their retries."}
	attempts     = model.Metric{Name: "attempts_started_total", Kind: Counter, Help: "Attempts that were started."}
	lostAttempts = model.Metric{Name: "attempts_lost_total", Kind: Counter, Help: "Attempts whose outcome a crash hid, counted when their step ends."}
)

// OfPass returns the engine's samples for a pass, from the arguments of driver.Options.Observe.
// A counter has at most one for each set of labels. The only label is "phase".
func OfPass(state *model.State, effects *model.Effects) []model.Sample {
	var s samples
	s.count(attempts, "", len(effects.Start))
	var touched []model.NodeID
	for _, n := range effects.Changes.Created {
		touched = append(touched, n.ID)
		if n.ID == model.WorkflowNode {
			s.count(runsStarted, "", 1)
		}
	}
	for _, update := range effects.Changes.Updated {
		touched = append(touched, update.ID)
	}
	slices.Sort(touched)
	for _, id := range slices.Compact(touched) {
		// A node changes for the last time when it has both.
		if n := state.Nodes[id]; n.Status.Phase.Terminal() && (n.Status.Outcome != "" || id == model.WorkflowNode) {
			s.ended(state, n)
		}
	}
	return append(s.counters, s.timings...)
}

type samples struct{ counters, timings []model.Sample }

func (s *samples) ended(state *model.State, n *model.Node) {
	if n.Kept { // it was counted in an earlier try
		return
	}
	s.count(lostAttempts, "", n.Status.Losses)
	switch {
	case n.ID == model.WorkflowNode:
		s.count(runsEnded, n.Status.Phase, 1)
		s.time(runSeconds, &n.Status)
	case state.IsStep(n):
		s.count(stepsEnded, n.Status.Phase, 1)
		if n.Kind != model.KindSkipped {
			s.time(stepSeconds, &n.Status)
		}
	}
}

func (s *samples) count(metric model.Metric, phase model.Phase, n int) {
	i := slices.IndexFunc(s.counters, func(c model.Sample) bool { return c.Name == metric.Name && c.Labels["phase"] == string(phase) })
	if i >= 0 {
		s.counters[i].Number += float64(n)
	} else if n > 0 {
		s.counters = append(s.counters, sample(metric, phase, float64(n)))
	}
}

func (s *samples) time(metric model.Metric, status *model.Status) {
	if status.StartedAt != 0 {
		s.timings = append(s.timings, sample(metric, status.Phase, status.FinishedAt.Sub(status.StartedAt).Seconds()))
	}
}

func sample(metric model.Metric, phase model.Phase, number float64) model.Sample {
	if phase != "" {
		metric.Labels = map[string]string{"phase": string(phase)}
	}
	return model.Sample{Metric: metric, Number: number}
}

package reconcile

import (
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// sampleMetrics emits the metrics of a node that has ended. A broken metric never fails a run.
func (r *Run) sampleMetrics(n *node) {
	var metrics []model.Metric
	switch {
	case n.Status.StartedAt == 0, reused(n.Status.Verdict):
	case n.Kind == model.KindWorkflow:
		metrics = r.program.Metrics
	case n.Kind.Leaf() || n.isFrame():
		metrics = r.template(n).Metrics
	}
	for _, metric := range metrics {
		s := r.inside(n).judging(n, n.Status.Phase)
		wanted, _, err := r.whens.Evaluate(metric.When, &r.expressions, s.env())
		if err == nil && !wanted {
			continue
		}
		sample := model.Sample{Metric: metric, Err: err}
		if sample.Err == nil {
			sample.Metric, sample.Err = fill(s, metric)
		}
		if sample.Err == nil {
			sample.Number, sample.Err = strconv.ParseFloat(strings.TrimSpace(sample.Value), 64)
		}
		r.current.effects.Samples = append(r.current.effects.Samples, sample)
	}
}

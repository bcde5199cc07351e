package argo

import (
	"cmp"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

func (s scope) metrics(written syntax.Metrics) []model.Metric {
	s = s.seeing("status", "duration", "exitCode", "outputs", "resourcesDuration")
	s.lenient = true
	return each(written.Prometheus, s.metric)
}

// runMetrics compiles those of the workflow. Argo runs a workflow whatever is wrong with them, so a broken one is only left out.
func (s scope) runMetrics(written syntax.Metrics) []model.Metric {
	var sound syntax.Metrics
	for _, metric := range written.Prometheus {
		trial := scope{compiler: s.fork()}
		trial.metrics(syntax.Metrics{Prometheus: []syntax.Metric{metric}})
		faults := trial.errors()
		for _, fault := range faults {
			fault.Warning, fault.Message = true, fault.Message+"; the metric is left out"
			s.report.Add(fault)
		}
		if len(faults) == 0 {
			sound.Prometheus = append(sound.Prometheus, metric)
		}
	}
	return s.metrics(sound)
}

func (s scope) metric(written syntax.Metric) model.Metric {
	s.require(written.At, "a metric", "name", "help")
	if written.Name.Value != "" && !hasTags(written.Name.Value) {
		s.checkName("metric", written.Name, metricName)
	}
	for _, label := range written.Labels {
		s.checkName("label", document.Text{Value: label.Key.Value, At: cmp.Or(label.Key.At, written.At)}, metricName)
	}
	metric := model.Metric{
		Name: s.text(written.Name), Help: s.text(written.Help), Labels: s.pairs(written.Labels), When: s.condition(written.When),
		Kind: s.atMostOne(written.At, "counter", "gauge", "histogram"),
	}
	s.require(written.At.Get(metric.Kind), "a "+metric.Kind, "value")
	switch {
	case written.Counter != nil:
		metric.Value = s.text(written.Counter.Value)
	case written.Gauge != nil:
		metric.Value, metric.Operation = s.text(written.Gauge.Value), written.Gauge.Operation.Value
	case written.Histogram != nil:
		metric.Value, metric.Buckets = s.text(written.Histogram.Value), written.Histogram.Buckets
	default:
		s.report.Errorf(written.At, "a metric needs one of counter, gauge and histogram")
	}
	return metric
}

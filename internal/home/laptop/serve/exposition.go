package serve

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/driver/metrics"
)

const (
	enginePrefix = "stile_"
	// workflowPrefix is Argo's, which users' dashboards have.
	workflowPrefix = "argo_workflows_"
	// maxSeries bounds what workflows add, since a label may hold any value.
	maxSeries = 10_000
)

// exposition serves the metrics of the passes that it has observed. It is safe for concurrent use.
type exposition struct {
	http.Handler
	registry *prometheus.Registry
	log      *slog.Logger

	mu       sync.Mutex
	families map[string]*family
	series   map[string]bool
}

// family is the series that share a name. They must share their kind and the names of their labels too.
type family struct {
	kind string
	*prometheus.MetricVec
}

// newExposition returns a Registry that logs the samples which it cannot take.
func newExposition(log *slog.Logger) *exposition {
	registry := prometheus.NewRegistry()
	return &exposition{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
		registry: registry, log: log, families: map[string]*family{}, series: map[string]bool{},
	}
}

// Gauge adds one of the engine's, which is read at each scrape.
func (r *exposition) Gauge(name, help string, read func() float64) {
	r.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: enginePrefix + name, Help: help}, read))
}

// Observe is for driver.Options.
func (r *exposition) Observe(state *model.State, effects *model.Effects) {
	own := metrics.OfPass(state, effects)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, sample := range own {
		r.report(state, sample, r.add(enginePrefix, sample))
	}
	for _, sample := range effects.Samples {
		r.report(state, sample, r.addOfWorkflow(sample))
	}
}

func (r *exposition) report(state *model.State, sample model.Sample, err error) {
	if err != nil {
		r.log.Warn("a metric was not recorded", "run", state.Submission.ID, "metric", sample.Name, "error", err)
	}
}

func (r *exposition) addOfWorkflow(sample model.Sample) error {
	series := fmt.Sprintf("%q%q", sample.Name, sample.Labels)
	switch {
	case sample.Err != nil:
		return sample.Err
	case !r.series[series] && len(r.series) >= maxSeries:
		return fmt.Errorf("workflows have made %d series already; use labels with fewer values", maxSeries)
	case sample.Kind == metrics.Counter && (sample.Number < 0 || math.IsNaN(sample.Number)):
		return fmt.Errorf("a counter cannot change by %v", sample.Number)
	case sample.Kind == metrics.Histogram && slices.Contains(slices.Collect(maps.Keys(sample.Labels)), "le"):
		return errors.New(`a histogram cannot have the label "le"`)
	}
	r.series[series] = true
	return r.add(workflowPrefix, sample)
}

func (r *exposition) add(prefix string, sample model.Sample) error {
	name := prefix + sample.Name
	f := r.families[name]
	if f == nil {
		if other := r.clash(name, sample.Kind); other != "" {
			return fmt.Errorf("its name clashes with that of %s", other)
		}
		f = &family{sample.Kind, newVector(name, sample.Metric)}
		if err := r.registry.Register(f); err != nil {
			return err
		}
		r.families[name] = f
	}
	if f.kind != sample.Kind {
		return fmt.Errorf("it is a %s already", f.kind)
	}
	series, err := f.GetMetricWith(sample.Labels)
	if err != nil {
		return err
	}
	switch series := series.(type) {
	case prometheus.Gauge:
		switch sample.Operation {
		case "Add":
			series.Add(sample.Number)
		case "Sub":
			series.Sub(sample.Number)
		default:
			series.Set(sample.Number)
		}
	case prometheus.Counter:
		series.Add(sample.Number)
	case prometheus.Observer:
		series.Observe(sample.Number)
	}
	return nil
}

// clash names a family whose series would have the names of a new one's.
func (r *exposition) clash(name, kind string) string {
	for _, suffix := range []string{"_bucket", "_count", "_sum"} {
		if stem, ok := strings.CutSuffix(name, suffix); ok && r.families[stem] != nil && r.families[stem].kind == metrics.Histogram {
			return stem
		}
		if kind == metrics.Histogram && r.families[name+suffix] != nil {
			return name + suffix
		}
	}
	return ""
}

func newVector(name string, metric model.Metric) *prometheus.MetricVec {
	help, labels := cmp.Or(metric.Help, name), slices.Sorted(maps.Keys(metric.Labels))
	switch metric.Kind {
	case metrics.Gauge:
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels).MetricVec
	case metrics.Histogram:
		buckets := slices.Compact(slices.Sorted(slices.Values(metric.Buckets))) // any other order is a panic
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels).MetricVec
	default:
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels).MetricVec
	}
}

package metrics

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// The format's limits. CloudWatch drops a line that exceeds one.
const (
	maxValues     = 100
	maxDimensions = 30
	maxTextBytes  = 250
)

// published has the engine's metrics that are worth their monthly price, and whether their labels are too.
var published = map[string]bool{"runs_ended_total": true, "run_duration_seconds": false, "steps_ended_total": false, "attempts_lost_total": false}

// Embedded writes metrics in CloudWatch's embedded format: as lines of a function's log, which costs no call
// and needs no right. It gathers samples, so that a pass does not cost a line. It is not safe for concurrent use.
type Embedded struct {
	Out       io.Writer
	Namespace string

	pending map[string]*series
	since   time.Time
}

type series struct {
	namespace, name string
	labels          map[string]string
	values          []float64
}

// Observe takes the samples of a pass, as driver.Options.Observe. Workflows' own get a namespace to themselves.
func (w *Embedded) Observe(state *model.State, effects *model.Effects) {
	for _, sample := range OfPass(state, effects) {
		if labelled, ok := published[sample.Name]; ok {
			if !labelled {
				sample.Labels = nil
			}
			w.add(w.Namespace, sample)
		}
	}
	for _, sample := range effects.Samples {
		if err := check(sample); err != nil {
			slog.Warn("a workflow's metric was left out", "run", state.Submission.ID, "metric", sample.Name, "error", err)
		} else {
			w.add(w.Namespace+"/Workflows", sample)
		}
	}
	if time.Since(w.since) > time.Minute {
		w.Flush()
	}
}

// Count adds to a counter. A zero is left out, since a metric costs only in the hours in which it has a value.
func (w *Embedded) Count(name string, n int) {
	if n != 0 {
		w.add(w.Namespace, model.Sample{Metric: model.Metric{Name: name, Kind: Counter}, Number: float64(n)})
	}
}

func check(sample model.Sample) error {
	switch {
	case sample.Err != nil:
		return sample.Err
	case math.IsNaN(sample.Number) || math.Abs(sample.Number) > 1e100:
		return fmt.Errorf("CloudWatch does not take the value %v", sample.Number)
	case len(sample.Labels) > maxDimensions:
		return fmt.Errorf("it has %d labels, and CloudWatch takes %d", len(sample.Labels), maxDimensions)
	default:
		return nil
	}
}

func (w *Embedded) add(namespace string, sample model.Sample) {
	if w.pending == nil {
		w.pending, w.since = map[string]*series{}, time.Now()
	}
	if sample.Operation == "Sub" {
		sample.Number = -sample.Number
	}
	key := fmt.Sprintf("%s %s %q", namespace, sample.Name, sample.Labels)
	switch s := w.pending[key]; {
	case s == nil:
		w.pending[key] = &series{namespace, sample.Name, sample.Labels, []float64{sample.Number}}
	case sample.Kind == Counter:
		s.values[0] += sample.Number
	default:
		s.values = append(s.values, sample.Number)
	}
}

// Flush writes what has been gathered. Call it before the function returns.
func (w *Embedded) Flush() {
	for _, key := range slices.Sorted(maps.Keys(w.pending)) {
		s := w.pending[key]
		for values := range slices.Chunk(s.values, maxValues) {
			_ = json.NewEncoder(w.Out).Encode(s.line(values, w.since)) // There is nowhere else to say that the log is broken.
		}
	}
	w.pending = nil
}

type object = map[string]any

func (s *series) line(values []float64, at time.Time) object {
	line, dimensions := object{}, []string{}
	// A member must be no other's, nor one by which Lambda and the alarms judge a line.
	put := func(name string, value any) string {
		for name = printable(name); line[name] != nil || name == "_aws" || name == "level"; {
			name += "_"
		}
		line[name] = value
		return name
	}
	name := put(s.name, values)
	for _, label := range slices.Sorted(maps.Keys(s.labels)) {
		if value := strings.TrimSpace(printable(s.labels[label])); value != "" {
			dimensions = append(dimensions, put(label, value))
		}
	}
	line["_aws"] = object{"Timestamp": at.UnixMilli(), "CloudWatchMetrics": []object{{
		"Namespace": s.namespace, "Dimensions": [][]string{dimensions}, "Metrics": []object{{"Name": name}},
	}}}
	return line
}

func printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	return text[:min(len(text), maxTextBytes)]
}

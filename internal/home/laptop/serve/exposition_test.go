package serve

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestWorkflowsSamplesAreKeptOrExplained(t *testing.T) {
	var log strings.Builder
	registry := newExposition(slog.New(slog.NewTextHandler(&log, nil)))
	team := map[string]string{"team": "a\"b\n"}
	good := []model.Sample{
		{Metric: model.Metric{Name: "level", Kind: "gauge", Labels: team}, Number: 5},
		{Metric: model.Metric{Name: "level", Kind: "gauge", Labels: team, Operation: "Add"}, Number: 3},
		{Metric: model.Metric{Name: "level", Kind: "gauge", Labels: team, Operation: "Sub"}, Number: 1},
		{Metric: model.Metric{Name: "count", Kind: "counter"}, Number: 2},
		{Metric: model.Metric{Name: "size", Kind: "histogram", Buckets: []float64{10, 1, 10}}, Number: 4},
	}
	bad := []model.Sample{
		{Metric: model.Metric{Name: "count", Kind: "counter"}, Number: -1},
		{Metric: model.Metric{Name: "count", Kind: "gauge"}, Number: 9},
		{Metric: model.Metric{Name: "count", Kind: "counter", Labels: team}, Number: 9},
		{Metric: model.Metric{Name: "other", Kind: "histogram", Labels: map[string]string{"le": ""}}},
		{Metric: model.Metric{Name: "size_count", Kind: "counter"}, Number: 9},
		{Metric: model.Metric{Name: "count", Kind: "counter"}, Number: 9, Err: errors.New("no such variable")},
	}
	registry.Observe(&model.State{}, &model.Effects{Samples: append(good, bad...)})

	scrape := httptest.NewRecorder()
	registry.ServeHTTP(scrape, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, want := range []string{`level{team="a\"b\n"} 7`, "count 2", `size_bucket{le="1"} 0`, `size_bucket{le="10"} 1`, "size_count 1"} {
		if !strings.Contains(scrape.Body.String(), "\nargo_workflows_"+want+"\n") {
			t.Errorf("%s is not in:\n%s", want, scrape.Body)
		}
	}
	if got := strings.Count(log.String(), "\n"); got != len(bad) {
		t.Errorf("%d samples were explained, want %d:\n%s", got, len(bad), &log)
	}
}

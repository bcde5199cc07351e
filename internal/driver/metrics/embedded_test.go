package metrics

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
)

func TestLines(t *testing.T) {
	sample := func(name, kind string, number float64, labels map[string]string) model.Sample {
		return model.Sample{Metric: model.Metric{Name: name, Kind: kind, Labels: labels}, Number: number}
	}
	awkward := map[string]string{"level": "ERROR", "rows": "ü\n", "empty": " "}
	ended := &model.Node{Status: model.Status{Verdict: model.Verdict{Phase: model.Failed}, StartedAt: 1000, FinishedAt: 3500}}
	var out strings.Builder
	w := &Embedded{Out: &out, Namespace: "N"}
	w.Count("none", 0)
	w.Observe(&model.State{Nodes: []*model.Node{ended}}, &model.Effects{
		Changes: model.Changes{Updated: []model.Update{{}}},
		Samples: append(slices.Repeat([]model.Sample{sample("size", "histogram", 1, nil)}, maxValues+1),
			sample("rows", "counter", 2, awkward), sample("rows", "counter", 3, awkward),
			sample("nan", "gauge", math.NaN(), nil), model.Sample{Err: errors.New("no such variable")}),
	})
	w.Flush()
	w.Flush()
	head := func(dimensions, name, namespace string) string {
		return `{"_aws":{"CloudWatchMetrics":[{"Dimensions":[[` + dimensions + `]],"Metrics":[{"Name":"` + name + `"}],"Namespace":"` + namespace + `"}],"Timestamp":T},`
	}
	want := []string{
		head("", "run_duration_seconds", "N") + `"run_duration_seconds":[2.5]}`,
		head(`"phase"`, "runs_ended_total", "N") + `"phase":"Failed","runs_ended_total":[1]}`,
		head(`"level_","rows_"`, "rows", "N/Workflows") + `"level_":"ERROR","rows":[5],"rows_":"??"}`,
		head("", "size", "N/Workflows") + `"size":[` + strings.Repeat("1,", maxValues-1) + `1]}`,
		head("", "size", "N/Workflows") + `"size":[1]}`,
	}
	if diff := cmp.Diff(want, strings.Fields(regexp.MustCompile(`\d{13}`).ReplaceAllString(out.String(), "T"))); diff != "" {
		t.Error(diff)
	}
}

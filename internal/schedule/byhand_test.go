package schedule

import (
	"slices"
	"testing"

	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/trigger/triggertest"
)

func TestARunByHandGoesWhereItIsSent(t *testing.T) {
	r, stored := newRig(t, ""), definition(hourly)
	place := func(name string) model.Host {
		return model.Host{Volumes: map[string]string{"data": "/" + name}, Cluster: model.Cluster{Command: []string{"kubectl", "--context", name}}}
	}
	stored.Host = place("production")
	triggertest.Must(r.s.Create(t.Context(), stored))(t)
	for want, given := range map[string]model.Host{"production": {}, "staging": place("staging")} {
		got := triggertest.Must(r.s.Complete(t.Context(), "c", runs.Submission{Host: given}))(t).Host
		if got.Volumes["data"] != "/"+want || !slices.Contains(got.Cluster.Command, want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

package schedule

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/testkit/triggertest"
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

func TestOptionsByHandLieOverTheSchedules(t *testing.T) {
	r, stored := newRig(t, ""), definition(hourly)
	host := func(values map[string]string, mounts ...model.HostMount) model.Host {
		return model.Host{Volumes: values, Entrypoints: values, Mounts: mounts}
	}
	kept, given := model.HostMount{Source: "/old", Target: "/a"}, model.HostMount{Source: "/new", Target: "/b"}
	stored.Host = host(map[string]string{"a": "/old", "b": "/old"}, kept, model.HostMount{Source: "/old", Target: "/b"})
	triggertest.Must(r.s.Create(t.Context(), stored))(t)
	byHand := runs.Submission{Host: host(map[string]string{"b": "/new"}, given)}
	got := triggertest.Must(r.s.Complete(t.Context(), "c", byHand))(t).Host
	if want := host(map[string]string{"a": "/old", "b": "/new"}, kept, given); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

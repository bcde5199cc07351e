package api

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
)

func TestTheServersDefaultsDoNotReplaceASchedulesOptions(t *testing.T) {
	s := &server{Config: Config{Host: model.Host{
		Runtime: "host", Volumes: map[string]string{"data": "/live"}, Cluster: model.Cluster{Command: []string{"production"}},
	}}}
	got, err := s.readSubmission(&submitInput{RawBody: []byte(`{"template": "cronwf/nightly", "runtime": "sandbox"}`)})
	if diff := cmp.Diff(model.Host{Runtime: "sandbox"}, got.Host); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

package pod

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestFailingProbeStopsItsContainer(t *testing.T) {
	probe := func(command string) *model.Probe {
		return &model.Probe{Command: []string{command}, PeriodSeconds: 1, Failures: 1}
	}
	for name, c := range map[string]model.Container{
		"startupProbe":  {Startup: probe("false"), Liveness: probe("true")},
		"livenessProbe": {Startup: probe("true"), Liveness: probe("false")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, RuntimeHost)
			c.Name, c.Command = model.MainContainer, []string{"sleep", "600"}
			result := r.run(r.task(c))
			r.expect(result, model.Failed, model.ReasonExitCode, "exit code 143")
			if log := r.printed(result); !strings.Contains(log, "its "+name+" failed") {
				t.Errorf("the log is %q", log)
			}
		})
	}
}

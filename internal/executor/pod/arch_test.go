package pod

import (
	"runtime"
	"testing"

	"github.com/stile-workflows/stile/internal/model"
)

func TestPodRunsOnlyOnItsProcessor(t *testing.T) {
	r := newRig(t, RuntimeHost)
	task := r.task(shell("true"))
	task.Action.Pod.Arch = "other"
	r.expect(r.run(task), model.Error, model.ReasonCannotStart, `asks for the processor "other"`)
	task.Action.Pod.Arch = runtime.GOARCH
	r.expect(r.run(task), model.Succeeded, model.ReasonCompleted, "")
}

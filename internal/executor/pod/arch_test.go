package pod

import (
	"runtime"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestPodRunsOnlyOnItsProcessor(t *testing.T) {
	r := newRig(t, RuntimeHost)
	task := r.task(shell("true"))
	task.Action.Pod.Arch = "other"
	r.expect(r.run(task), model.Error, model.ReasonCannotStart, `asks for the processor "other"`)
	task.Action.Pod.Arch = runtime.GOARCH
	r.expect(r.run(task), model.Succeeded, model.ReasonCompleted, "")
}

func TestOnlyAProcessIsRefusedForItsProcessor(t *testing.T) {
	pod := &model.Pod{Arch: "other", Containers: []model.Container{{Name: model.MainContainer}}}
	equal(t, "refusals of a command", len(Refusals(pod, model.Host{})), 1)
	pod.Kube = &model.Kube{}
	equal(t, "refusals of a resource template", len(Refusals(pod, model.Host{})), 0)
}

package reconcile

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

// pod fills a pod's tags, and applies the patches that waited for them. It also returns the limit that those leave it.
func (s scope) pod(declared *model.Pod) (pod *model.Pod, limit time.Duration, err error) {
	if declared.Patch == nil || s.awaitsRun(declared.Patch) {
		pod, err = s.podAsCompiled(declared)
		return pod, 0, err
	}
	frame, err := fill(s, argo.Frame(declared))
	if err != nil {
		return nil, 0, err
	}
	pod, seconds, err := argo.PatchPod(&frame, declared.Patch, s.render)
	if err != nil || s.unknown(seconds) {
		return pod, 0, err
	}
	limit, err = model.ParseDuration(cmp.Or(seconds, "0"))
	return pod, limit, err
}

// awaitsRun reports whether a pass that foresees lacks a value that a patch needs.
func (s scope) awaitsRun(patch *model.PodPatch) bool {
	if !s.foresee {
		return false
	}
	filled, _ := s.render(strings.Join(patch.Texts, "\n"))
	return s.unknown(filled)
}

func (s scope) podAsCompiled(declared *model.Pod) (*model.Pod, error) {
	pod := *declared
	pod.Patch = nil
	if err := fillIn(s, &pod); err != nil {
		return nil, err
	}
	err := cmp.Or(keepsImages(declared.Init, pod.Init), keepsImages(declared.Containers, pod.Containers), keepsImages(declared.Sidecars, pod.Sidecars))
	if err != nil {
		return nil, err
	}
	return &pod, nil
}

// keepsImages refuses an image that its tags left empty. With none a command runs on the host, which must never come of a tag.
func keepsImages(written, filled []model.Container) error {
	for i := range written {
		if written[i].Image != "" && strings.TrimSpace(filled[i].Image) == "" {
			return fmt.Errorf("the image %s is empty", written[i].Image)
		}
	}
	return nil
}

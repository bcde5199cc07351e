package pod

import (
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestProjectedVolumeWithModes(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		c := mounting(shell(`all/bin/greet; cat one; test -x one || echo plain`),
			model.Mount{Volume: "v", Path: "all"}, model.Mount{Volume: "v", Path: "one", SubPath: "$(WHICH)", Expand: true})
		c.Env = []model.EnvVar{{Name: "WHICH", Value: "name"}}
		task := r.task(c)
		task.ConfigMaps = map[string]map[string]string{"scripts": {"greet": "#!/bin/sh\necho hello\n"}}
		task.Action.Pod.Volumes = []model.Volume{{Name: "v", Kind: model.VolumeProjected, Parts: []model.Volume{
			{
				Kind: model.VolumeConfigMap, Source: &model.KeyRef{Name: "scripts"},
				Files: map[string]string{"greet": "bin/greet"}, Mode: new(uint32(0o555)),
			},
			{Kind: model.VolumeText, Texts: map[string]string{"name": "pod\n"}},
		}}}
		equal(t, "result", r.output(task), "hello\npod\nplain")
	})
}

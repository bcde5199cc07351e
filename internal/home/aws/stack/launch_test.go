package stack

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestDisk(t *testing.T) {
	for _, c := range []struct {
		asked       string
		least, want int
	}{{"", 0, 0}, {"10Gi", 0, 0}, {"11G", 0, 21}, {"50Gi", 0, 60}, {"50Gi", 100, 100}, {"", 30, 30}, {"200Gi", 0, 200}} {
		if got, err := diskOf(&model.Pod{Containers: []model.Container{{Disk: c.asked}}}, c.least); got != c.want || err != nil {
			t.Errorf("%+v: got %d (%v)", c, got, err)
		}
	}
}

func TestWhatATaskCannotHold(t *testing.T) {
	with := *settings
	with.Fargate = &Fargate{}
	for want, change := range map[string]func(*model.Task, *model.Pod){
		"":                     func(*model.Task, *model.Pod) {},
		"has 10 containers":    func(_ *model.Task, p *model.Pod) { p.Sidecars = make([]model.Container, 9) },
		"largest disk":         func(_ *model.Task, p *model.Pod) { p.Containers[0].Disk = "1Ti" },
		"must run on s390x":    func(_ *model.Task, p *model.Pod) { p.Arch = "s390x" },
		"have hostAliases":     func(_ *model.Task, p *model.Pod) { p.HostAliases = make([]model.HostAlias, 1) },
		"a subPath at /data":   func(_ *model.Task, p *model.Pod) { p.Containers[0].Mounts[0].SubPath = "part" },
		"cannot go to /data2/": func(k *model.Task, _ *model.Pod) { k.Inputs[0].Path = "/data2/in" },
	} {
		pod := &model.Pod{
			Volumes: []model.Volume{{Name: "v", Kind: model.VolumeOfStep}},
			Containers: []model.Container{{
				Image: "app", Security: model.Security{ReadOnlyRoot: true}, Mounts: []model.Mount{{Volume: "v", Path: "/data"}},
			}},
		}
		task := &model.Task{Action: model.Action{Pod: pod}, Inputs: []model.Artifact{{Path: "/data/in"}}}
		change(task, pod)
		if _, err := with.LaunchFor(task); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

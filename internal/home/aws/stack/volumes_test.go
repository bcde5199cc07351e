package stack

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

func taskWithHostPath(hostPath, subPath string) *model.Task {
	return &model.Task{Action: model.Action{Pod: &model.Pod{
		Volumes:    []model.Volume{{Name: "v", Kind: model.VolumeHostPath, Outside: hostPath}},
		Containers: []model.Container{{Image: "app", Mounts: []model.Mount{{Volume: "v", Path: "/v", SubPath: subPath}}}},
	}}}
}

func TestAHostPathMayLieInsideAMappedOne(t *testing.T) {
	with := *settings
	with.Fargate = &Fargate{Images: []string{"app"}, Timeout: time.Hour, Volumes: map[string]Volume{
		"/data": {AccessPoint: "outer"}, "/data/own": {AccessPoint: "inner"},
	}}
	for _, c := range []struct{ hostPath, subPath, point, part string }{
		{"/data/", "", "outer", ""},
		{"/data/a/b", "", "outer", "a/b"},
		{"/data/a", "b", "outer", "a/b"},
		{"/data/own/a", "", "inner", "a"},
	} {
		task := taskWithHostPath(c.hostPath, c.subPath)
		if err := with.Check(task); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
		placed := with.Fargate.WithVolumes(task)
		launch, err := with.LaunchFor(placed)
		if part := placed.Action.Pod.Containers[0].Mounts[0].SubPath; err != nil || launch.Volumes[0].AccessPoint != c.point || part != c.part {
			t.Errorf("%+v: got %q of %+v (%v)", c, part, launch.Volumes, err)
		}
		if task.Action.Pod.Containers[0].Mounts[0].SubPath != c.subPath {
			t.Errorf("%+v: the task was changed", c)
		}
	}
	for hostPath, want := range map[string]string{
		"/database":            "which this stack does not have",
		"/var/run/docker.sock": "a socket or a device",
		"/dev/fuse":            "a socket or a device",
	} {
		if err := with.Check(taskWithHostPath(hostPath, "")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", hostPath, err, want)
		}
	}
}

func TestASocketOrADeviceIsRefusedByItsType(t *testing.T) {
	for _, kind := range []string{"Socket", "CharDevice", "BlockDevice"} {
		task := taskWithHostPath("/data/thing", "")
		task.Action.Pod.Volumes[0].Type = kind
		with := *settings
		with.Fargate = &Fargate{Images: []string{"*"}}
		if err := with.Check(task); err == nil || !strings.Contains(err.Error(), "a socket or a device") {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestAFileOfTheHostNeedsItsFolderMapped(t *testing.T) {
	with, task := *settings, taskWithHostPath("/data/app.conf", "")
	task.Action.Pod.Volumes[0].Type = "File"
	for mapped, fits := range map[string]bool{"/data": true, "/data/app.conf": false} {
		with.Fargate = &Fargate{Images: []string{"app"}, Timeout: time.Hour, Volumes: map[string]Volume{mapped: {}}}
		if err := with.Check(task); (err == nil) != fits {
			t.Errorf("with %s mapped: got %v", mapped, err)
		}
		if inside := with.Fargate.WithVolumes(task).Action.Pod.Volumes[0].Inside; fits && inside != "app.conf" {
			t.Errorf("the file is at %q", inside)
		}
	}
}

func TestOnlyTheOutermostHostPathsAreProposed(t *testing.T) {
	var p Properties
	for _, name := range []string{"/data/a", "/data", "/data/b", "/database", "data"} {
		p.Add(Need{Property: FargateVolumes, Value: name})
	}
	if got := slices.Sorted(maps.Keys(p.Fargate.Volumes)); !slices.Equal(got, []string{"/data", "/database", "data"}) {
		t.Errorf("got %q", got)
	}
}

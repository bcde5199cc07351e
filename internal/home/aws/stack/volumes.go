package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// mappedName returns the key that a claim or a host path has among mapped volumes. As on a laptop,
// a host path may lie inside one that is mapped, and is then at the path rest in that.
func mappedName[V any](volumes map[string]V, outside string) (name, rest string, ok bool) {
	outside = path.Clean(outside)
	for name = outside; ; name = path.Dir(name) {
		if _, ok := volumes[name]; ok {
			return name, strings.Trim(strings.TrimPrefix(outside, name), "/"), true
		}
		if !path.IsAbs(name) || name == "/" {
			return "", "", false
		}
	}
}

// WithVolumes returns a task in which a host path inside a mapped one has become a subPath of that.
func (f *Fargate) WithVolumes(task *model.Task) *model.Task {
	placed, pod := *task, *task.Action.Pod
	placed.Action.Pod, pod.Volumes = &pod, slices.Clone(pod.Volumes)
	for i, volume := range pod.Volumes {
		name, rest, _ := mappedName(f.Volumes, volume.Outside)
		if volume.Kind != model.VolumeHostPath || rest == "" {
			continue
		}
		pod.Volumes[i].Outside, pod.Volumes[i].Inside = name, rest
		for _, containers := range []*[]model.Container{&pod.Init, &pod.Containers, &pod.Sidecars} {
			*containers = withSubPath(*containers, volume.Name, rest)
		}
	}
	return &placed
}

// withSubPath returns containers whose mounts of a volume start from a folder in it.
func withSubPath(containers []model.Container, volume, folder string) []model.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		mounts := slices.Clone(containers[i].Mounts)
		for j, m := range mounts {
			if m.Volume == volume {
				mounts[j].SubPath = path.Join(folder, m.SubPath)
			}
		}
		containers[i].Mounts = mounts
	}
	return containers
}

// isOfMachine tells a host path that no folder can stand for: a socket, a device or the kernel's files.
func isOfMachine(volume model.Volume) bool {
	if slices.Contains([]string{"Socket", "CharDevice", "BlockDevice"}, volume.Type) {
		return true
	}
	hostPath := path.Clean(volume.Outside)
	within := func(dir string) bool { return strings.HasPrefix(hostPath+"/", dir+"/") }
	return path.Ext(hostPath) == ".sock" || slices.ContainsFunc([]string{"/dev", "/proc", "/sys"}, within)
}

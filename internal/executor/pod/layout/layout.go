// Package layout says where things are when ECS makes a pod's containers. The task's
// definition is written from it, and the agents inside find their way by it.
//
// One container leads: its agent performs the step, and has the agents of the others run their commands.
package layout

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// The folders that have each volume under its index, beside where the containers mount it.
const (
	Volumes  = "/.stile-volumes"
	Writable = Volumes + "/rw"
	ReadOnly = Volumes + "/ro"
)

// Leader returns the index, in All, of the container that gets the inputs and gives the outputs.
func Leader(pod *model.Pod) int {
	main := slices.IndexFunc(pod.Containers, func(c model.Container) bool { return c.Name == model.MainContainer })
	return len(pod.Init) + max(main, 0)
}

// Name is that of the container with an index in All, unless it is the leader.
func Name(index int) string { return "container-" + strconv.Itoa(index) }

// Image returns the image that a container runs in. One that names none has the first that the pod names.
func Image(pod *model.Pod, c *model.Container) string {
	for _, other := range slices.Concat([]model.Container{*c}, pod.Containers, pod.Init, pod.Sidecars) {
		if other.Image != "" {
			return other.Image
		}
	}
	return ""
}

// WorkingDir returns a container's working folder, given that of its image.
func WorkingDir(c *model.Container, ofImage string) string {
	return Absolute(Absolute("/", ofImage), c.WorkingDir)
}

// Absolute reads name from the folder dir.
func Absolute(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// Mount is the whole of a volume, at an absolute path.
type Mount struct {
	// Volume is an index in the pod's Volumes.
	Volume   int
	Path     string
	ReadOnly bool
}

// Aside returns the mount of a volume in Writable or ReadOnly.
func Aside(volume int, readOnly bool) Mount {
	folder := Writable
	if readOnly {
		folder = ReadOnly
	}
	return Mount{Volume: volume, Path: folder + "/" + strconv.Itoa(volume), ReadOnly: readOnly}
}

// Used returns the indices of the volumes that some container mounts.
func Used(pod *model.Pod) (used []int) {
	for _, c := range pod.All() {
		for _, m := range c.Mounts {
			if volume := indexOf(pod, m.Volume); volume >= 0 {
				used = append(used, volume)
			}
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// Shared reports whether a volume outlasts the step, and so is on a network file system.
func Shared(v model.Volume) bool {
	return v.Kind == model.VolumeOfRun || v.Kind == model.VolumeClaim || v.Kind == model.VolumeHostPath
}

func indexOf(pod *model.Pod, volume string) int {
	return slices.IndexFunc(pod.Volumes, func(v model.Volume) bool { return v.Name == volume })
}

// Mounts sorts a container's mounts, outer ones first, into those that ECS makes and those that
// become symbolic links. ECS cannot mount a part of a volume, nor anything inside a link.
func Mounts(pod *model.Pod, c *model.Container, workingDir string) (mounted, linked []Mount) {
	specs := slices.Clone(c.Mounts)
	for i := range specs {
		if specs[i].Path != "" {
			specs[i].Path = Absolute(workingDir, specs[i].Path)
		}
	}
	slices.SortStableFunc(specs, func(a, b model.Mount) int { return len(a.Path) - len(b.Path) })
	for _, spec := range specs {
		volume := indexOf(pod, spec.Volume)
		if volume < 0 || spec.Path == "" {
			continue // The step will say so.
		}
		m := Mount{Volume: volume, Path: spec.Path, ReadOnly: spec.ReadOnly || pod.Volumes[volume].Kind.Given()}
		if spec.SubPath != "" || Holds(linked, m.Path) {
			linked = append(linked, m)
		} else {
			mounted = append(mounted, m)
		}
	}
	return mounted, linked
}

// Holds reports whether a clean, absolute path is in one of the mounts.
func Holds(mounts []Mount, name string) bool {
	return slices.ContainsFunc(mounts, func(m Mount) bool { return strings.HasPrefix(name+"/", m.Path+"/") })
}

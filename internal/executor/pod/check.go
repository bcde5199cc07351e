package pod

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

// Refusals lists what a pod asks for that a laptop cannot give with these settings, each with a
// way on. What a tag hides is passed over, so a pod is checked again when it starts.
func Refusals(pod *model.Pod, host model.Host) (refusals []string) {
	for _, c := range pod.All() {
		causes := beyondAnyRuntime(c)
		if c.Image == "" || host.Runtime == RuntimeHost {
			causes = append(causes, beyondTheHost(pod, c)...)
		}
		foreign := pod.Arch != "" && pod.Arch != runtime.GOARCH && !hasTag(pod.Arch) && pod.Kube == nil
		if foreign && (c.Image == "" || host.Runtime != RuntimeDocker) {
			causes = append(causes, fmt.Sprintf("it must run on %s, and this machine is %s; "+
				"remove the nodeSelector, or use --runtime docker with an engine that emulates it", pod.Arch, runtime.GOARCH))
		}
		for _, cause := range causes {
			refusals = append(refusals, fmt.Sprintf("container %s: %s", c.Name, cause))
		}
	}
	for _, volume := range pod.Volumes {
		if _, _, err := outsidePlace(volume, host); isOutside(volume) && !hasTag(volume.Outside) && err != nil {
			refusals = append(refusals, fmt.Sprintf("the volume %q: %v", volume.Name, err))
		}
	}
	return refusals
}

func hasTag(text string) bool { return strings.Contains(text, "{{") }

func beyondAnyRuntime(c model.Container) (causes []string) {
	const wayOn = "remove that; if the step then has no image either, it runs with this machine's devices and your rights"
	for _, device := range slices.Sorted(maps.Keys(c.Devices)) {
		if count := c.Devices[device]; count != "0" && !hasTag(count) {
			causes = append(causes, fmt.Sprintf("it asks for %s, which no runtime here gives; %s", device, wayOn))
		}
	}
	if c.Security.Privileged {
		causes = append(causes, "it is privileged, which no runtime here allows; "+wayOn)
	}
	for _, right := range c.Security.Capabilities {
		if !slices.Contains(rootsRights, strings.ToUpper(right)) && !hasTag(right) {
			causes = append(causes, fmt.Sprintf("it adds the capability %s, which no runtime here gives; %s", right, wayOn))
		}
	}
	return causes
}

func beyondTheHost(pod *model.Pod, c model.Container) (causes []string) {
	differs := func(id *int64, ours int) bool { return id != nil && *id != int64(ours) }
	for field, asked := range map[string]bool{
		"runAsUser":              differs(c.Security.User, os.Getuid()),
		"runAsGroup":             differs(c.Security.Group, os.Getgid()),
		"runAsNonRoot":           c.Security.NonRoot && os.Getuid() == 0,
		"readOnlyRootFilesystem": c.Security.ReadOnlyRoot,
		"hostAliases":            len(pod.HostAliases) > 0 && pod.Kube == nil,
	} {
		if asked {
			causes = append(causes, field+" cannot apply to a process of this machine; "+
				"remove it, or run the step in an image, with another --runtime than host")
		}
	}
	for _, m := range c.Mounts {
		if m.ReadOnly && slices.ContainsFunc(pod.Volumes, func(v model.Volume) bool { return v.Name == m.Volume && isOutside(v) }) {
			causes = append(causes, fmt.Sprintf("readOnly cannot keep a process of this machine from changing your folder at %s; "+
				"remove it, or run the step in an image, with another --runtime than host", m.Path))
		}
	}
	slices.Sort(causes)
	return causes
}

func isOutside(volume model.Volume) bool {
	return volume.Kind == model.VolumeClaim || volume.Kind == model.VolumeHostPath
}

// outsidePlace returns what the user has mapped a volume to. A hostPath may also lie inside
// one that is mapped, and is then at the path rest in that.
func outsidePlace(volume model.Volume, host model.Host) (folder, rest string, err error) {
	name, field := volume.Outside, "persistentVolumeClaim"
	if volume.Kind == model.VolumeHostPath {
		name, field = path.Join("/", name), "hostPath"
	}
	for key := name; ; key = path.Dir(key) {
		if folder, mapped := host.Volumes[key]; mapped && path.IsAbs(key) == (volume.Kind == model.VolumeHostPath) {
			return folder, strings.TrimPrefix(name, key), nil
		}
		if !path.IsAbs(key) || key == "/" {
			return "", "", fmt.Errorf("its %s %[2]s is mapped to nothing; pass --volume %[2]s=FOLDER", field, name)
		}
	}
}

// findOutside returns the host's path of a volume that the user has mapped.
func findOutside(volume model.Volume, host model.Host) (string, error) {
	folder, rest, err := outsidePlace(volume, host)
	if err != nil {
		return "", err
	}
	folder, err = filepath.EvalSymlinks(folder)
	if err != nil {
		return "", fmt.Errorf("what --volume maps it to: %w", err)
	}
	return (&rootfs.View{Root: folder}).Locate(rest)
}

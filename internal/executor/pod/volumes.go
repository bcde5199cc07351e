package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/layout"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// volumesFolder, in a run's folder, holds its run-wide volumes.
const volumesFolder = "volumes"

// mount is a volume, or a part of one, that a container finds at path.
type mount struct {
	source, path string
	// given is set for the step's own copy of a secret or the like, which is always readOnly.
	readOnly, given bool
	// outside is the folder that the user has mapped the volume to, if any.
	outside string
}

func (a *attempt) makeVolumes(ctx context.Context) error {
	a.volumes = make(map[string]string, len(a.pod.Volumes))
	if a.executor.config.InImage {
		return a.fillTaskVolumes(ctx)
	}
	for _, volume := range a.pod.Volumes {
		dir, err := a.makeVolume(ctx, volume)
		if err != nil {
			return fmt.Errorf("the volume %q: %w", volume.Name, err)
		}
		a.volumes[volume.Name] = dir
	}
	return nil
}

func (a *attempt) makeVolume(ctx context.Context, volume model.Volume) (string, error) {
	if isOutside(volume) {
		place, err := findOutside(volume, a.task.Host)
		if err != nil {
			return "", err
		}
		return place, meetType(volume, place)
	}
	if volume.Kind == model.VolumeOfRun {
		if !isName(volume.Name) {
			return "", errors.New("its name must not be a path")
		}
		if err := os.MkdirAll(a.scratch.runDir, 0o700); err != nil {
			return "", err
		}
		dir := filepath.Join(a.scratch.runDir, volumesFolder, volume.Name)
		return dir, makeOpenFolder(dir)
	}
	dir, err := a.scratch.folder("volume")
	if err != nil {
		return "", err
	}
	if err := a.fillVolume(ctx, dir, volume); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, openToAll)
}

// meetType sees that a hostPath is what its type says. A folder that may be absent is made when it is mounted.
func meetType(volume model.Volume, place string) error {
	info, err := os.Stat(place)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case volume.Type == "", absent && volume.Type == "DirectoryOrCreate":
		return nil
	case absent && volume.Type == "FileOrCreate":
		file, err := os.OpenFile(place, os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
		if err != nil {
			return err
		}
		return file.Close()
	case absent || err == nil && info.IsDir() == volume.IsFile():
		return fmt.Errorf("its hostPath has the type %s, and %s is mapped to no such thing; put one there, or change the type",
			volume.Type, filepath.Join(volume.Outside, volume.Inside))
	default:
		return err
	}
}

// openToAll lets a container's user write to a volume. The run's folder keeps the host's other users out.
const openToAll = 0o777

func makeOpenFolder(dir string) error { return makeFolders(dir, openToAll) }

func (a *attempt) findMounts(specs []model.Mount, env environment) ([]mount, error) {
	var mounts []mount
	for _, spec := range specs {
		i := slices.IndexFunc(a.pod.Volumes, func(v model.Volume) bool { return v.Name == spec.Volume })
		if i < 0 {
			return nil, fmt.Errorf("there is no volume %q to mount; declare it under volumes or volumeClaimTemplates", spec.Volume)
		}
		if spec.Path == "" {
			return nil, fmt.Errorf("the mount of the volume %q has no mountPath", spec.Volume)
		}
		if spec.Expand {
			spec.SubPath = env.expand(spec.SubPath)
		}
		source, err := subPathOf(a.volumes[spec.Volume], spec.SubPath)
		if err != nil {
			return nil, fmt.Errorf("the volume %q: %w", spec.Volume, err)
		}
		given := a.pod.Volumes[i].Kind.Given()
		found := mount{source: source, path: filepath.Clean(spec.Path), readOnly: spec.ReadOnly || given, given: given}
		if isOutside(a.pod.Volumes[i]) {
			found.outside = a.volumes[spec.Volume]
		}
		mounts = append(mounts, found)
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	return mounts, nil
}

// subPathOf finds a part of a volume. No link that a step left there leads out of it.
func subPathOf(volume, subPath string) (string, error) {
	if subPath == "" {
		return volume, nil
	}
	if !filepath.IsLocal(subPath) {
		return "", fmt.Errorf("the subPath %q must be relative, and stay inside the volume", subPath)
	}
	return (&rootfs.View{Root: volume}).Locate(subPath)
}

// makeSubPaths creates the parts of volumes that a container mounts and that are
// still missing. It comes just before the container starts, since an input or an
// earlier container may put a file there.
func (a *attempt) makeSubPaths(l *launch) error {
	for _, m := range l.mounts {
		run := rootfs.View{Root: cmp.Or(m.outside, a.scratch.runDir)}
		if a.executor.config.InImage {
			run.Root = layout.Writable
		}
		if source, err := run.Locate(strings.TrimPrefix(m.source, run.Root)); err != nil || source != m.source {
			return fmt.Errorf("the subPath that is mounted at %s has become a symbolic link; mount what it points to", m.path)
		}
		if err := m.makeSource(); err != nil {
			return err
		}
	}
	return nil
}

// makeSource opens up nothing of the user's: there, as in Kubernetes, a new folder has the mode of its volume.
func (m mount) makeSource() error {
	if m.outside == "" {
		return makeOpenFolder(m.source)
	}
	if _, err := os.Lstat(m.source); err == nil {
		return nil
	}
	if err := os.MkdirAll(m.source, 0o755); err != nil {
		return err
	}
	volume, err := os.Stat(m.outside)
	if err != nil {
		return err
	}
	return os.Chmod(m.source, volume.Mode().Perm())
}

// addMounts adds the user's --mount paths and then the container's volumes to a view.
func (a *attempt) addMounts(view *rootfs.View, l *launch, dir string) error {
	for _, m := range a.task.Host.Mounts {
		source, err := filepath.Abs(m.Source)
		if err == nil {
			source, err = filepath.EvalSymlinks(source)
		}
		if err == nil {
			added := rootfs.Mount{Source: source, Target: absolute("/", m.Target), Kind: rootfs.User}
			if a.task.Host.Runtime == RuntimeSandbox && slices.Contains(filepath.SplitList(process.StandardPath), filepath.Clean(added.Target)) {
				added.Kind = rootfs.System // programs, which an input may join
			}
			err = view.Add(added)
		}
		if err != nil {
			return fmt.Errorf("--mount %s:%s: %w", m.Source, m.Target, err)
		}
	}
	for _, m := range l.mounts {
		if err := view.Add(rootfs.Mount{Source: m.source, Target: absolute(dir, m.path), ReadOnly: m.readOnly}); err != nil {
			return fmt.Errorf("mount a volume at %s: %w", m.path, err)
		}
	}
	return nil
}

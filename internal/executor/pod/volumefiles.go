package pod

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/stile-workflows/stile/engine/model"
)

// fillVolume writes the files that a volume starts with.
func (a *attempt) fillVolume(ctx context.Context, dir string, volume model.Volume) error {
	for _, source := range volume.Sources() {
		files, err := a.filesOf(ctx, source)
		if err != nil {
			return err
		}
		for name, content := range files {
			if !filepath.IsLocal(name) {
				return fmt.Errorf("the path %q must be relative, and stay inside the volume", name)
			}
			if err := writeFile(filepath.Join(dir, name), content, a.modeOf(source)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *attempt) modeOf(volume model.Volume) fs.FileMode {
	if volume.Mode == nil {
		return 0o644
	}
	mode := fs.FileMode(*volume.Mode).Perm()
	switch {
	case !a.pod.SharedFiles:
		return mode
	case UsesImages(a.task.Host.Runtime) || a.executor.config.InImage: // where a container's user need not be the files' owner
		return mode | 0o444
	default:
		return mode | 0o400
	}
}

// filesOf returns what a volume starts with, by path.
func (a *attempt) filesOf(ctx context.Context, volume model.Volume) (map[string]string, error) {
	switch {
	case volume.Kind == model.VolumeOfStep:
		return nil, nil
	case volume.Kind == model.VolumeText:
		return volume.Texts, nil
	case volume.Source == nil:
		return nil, errors.New("it names no secret or ConfigMap")
	case len(volume.Files) == 0 && volume.Kind == model.VolumeSecret:
		return a.allKeys(ctx, volume.Source, nil)
	case len(volume.Files) == 0:
		return a.configMap(*volume.Source)
	}
	files := map[string]string{}
	for key, path := range volume.Files {
		ref := &model.KeyRef{Name: volume.Source.Name, Key: key, Optional: volume.Source.Optional}
		from := model.EnvVar{ConfigMap: ref}
		if volume.Kind == model.VolumeSecret {
			from = model.EnvVar{Secret: ref}
		}
		content, found, err := a.valueOf(ctx, from, nil)
		if err != nil {
			return nil, err
		}
		if found {
			files[path] = content
		}
	}
	return files, nil
}

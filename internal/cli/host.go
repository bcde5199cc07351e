package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod"
)

// hostFlags say how this machine runs steps with an image.
type hostFlags struct {
	entrypoints, mounts, volumes []string
	runtime, kubectl             string
}

func (f *hostFlags) register(command *cobra.Command, entrypointUsage string) {
	command.Flags().StringArrayVar(&f.entrypoints, "entrypoint", nil, entrypointUsage)
	command.Flags().StringArrayVar(&f.mounts, "mount", nil, "add a path of this machine to each step that has an image, as `SRC:DST`")
	command.Flags().StringVar(&f.kubectl, "kubectl", "", kubectlUsage)
	choiceFlag(command, &f.runtime, "runtime", "",
		"where steps with an image run (default: $STILE_RUNTIME, else docker if an engine answers, else builtin)", pod.Runtimes...)
	command.Flags().StringArrayVar(&f.volumes, "volume", nil,
		"have a folder stand for a persistentVolumeClaim or a hostPath, as `NAME=FOLDER`")
}

// read makes every path absolute, so that the run can continue from any folder. It leaves $STILE_RUNTIME
// to the home, as the default of this machine: that must not reach an endpoint, or replace a stored choice.
func (f *hostFlags) read(dir string) (host model.Host, template string, err error) {
	host = model.Host{Runtime: f.runtime, Entrypoints: map[string]string{}}
	if host.Volumes, err = readVolumes(f.volumes); err != nil {
		return host, "", err
	}
	for _, text := range f.entrypoints {
		switch image, command, isPair := strings.Cut(text, "="); {
		case !isPair && template == "":
			template = text
		case !isPair:
			return host, "", refuse("--entrypoint names two templates, %q and %q", template, text)
		case image == "" || command == "":
			return host, "", refuse("--entrypoint takes TEMPLATE or IMAGE=COMMAND, not %q", text)
		default:
			host.Entrypoints[image] = command
		}
	}
	for _, text := range f.mounts {
		mount, err := readMount(text)
		if err != nil {
			return host, "", err
		}
		host.Mounts = append(host.Mounts, mount)
	}
	if host.Cluster, err = readCluster(f.kubectl); err != nil {
		return host, "", err
	}
	host.Dir, err = filepath.Abs(dir)
	return host, template, err
}

func readVolumes(texts []string) (map[string]string, error) {
	volumes := map[string]string{}
	for _, text := range texts {
		name, folder, _ := strings.Cut(text, "=")
		if name == "" || folder == "" {
			return nil, refuse("--volume takes NAME=FOLDER, where NAME is a claimName or a hostPath, not %q", text)
		}
		folder, err := filepath.Abs(folder)
		if err == nil {
			_, err = os.Stat(folder)
		}
		if err != nil {
			return nil, refuse("--volume %s: %v", text, err)
		}
		volumes[filepath.Clean(name)] = folder
	}
	return volumes, nil
}

func readMount(text string) (model.HostMount, error) {
	colon := strings.LastIndex(text, ":")
	if colon < 1 || !filepath.IsAbs(text[colon+1:]) {
		return model.HostMount{}, refuse("--mount takes SRC:DST, with an absolute DST, not %q", text)
	}
	source, err := filepath.Abs(text[:colon])
	if err == nil {
		_, err = os.Stat(source)
	}
	if err != nil {
		return model.HostMount{}, refuse("--mount %s: %v", text, err)
	}
	return model.HostMount{Source: source, Target: filepath.Clean(text[colon+1:])}, nil
}

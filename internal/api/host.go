package api

import (
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// HostOptions are what a caller asks for steps with an image, under stile serve.
type HostOptions struct {
	Runtime     string            `json:"runtime,omitempty" enum:"docker,builtin,sandbox,host" doc:"host only if the server was started with it."`
	Mounts      []model.HostMount `json:"mounts,omitempty" doc:"Only those that the server was started with."`
	Entrypoints map[string]string `json:"entrypoints,omitempty" doc:"Commands by image, for where the image is not used."`
	Volumes     map[string]string `json:"volumes,omitempty" doc:"Only those that the server was started with."`
	Kubectl     []string          `json:"kubectl,omitempty" doc:"The command that reaches a cluster. Only the server's own, but for a KUDO package."`
}

// HostOptionsOf is a Host as it is sent. Its folder means nothing to a server.
func HostOptionsOf(host model.Host) HostOptions {
	return HostOptions{
		Runtime: host.Runtime, Mounts: host.Mounts, Entrypoints: host.Entrypoints, Volumes: host.Volumes, Kubectl: host.Cluster.Command,
	}
}

// partOf leaves out of a host that was granted what is only the server's default.
func (o HostOptions) partOf(granted model.Host) model.Host {
	part := model.Host{Runtime: o.Runtime, Mounts: o.Mounts, Entrypoints: o.Entrypoints, Volumes: o.Volumes}
	if len(o.Kubectl) > 0 {
		part.Cluster = granted.Cluster
	}
	return part
}

// host is the server's, with what a caller may change.
func (s *server) host(wanted HostOptions) (model.Host, error) {
	host := s.Host
	switch wanted.Runtime {
	case "", host.Runtime:
	case "docker", "builtin", "sandbox":
		host.Runtime = wanted.Runtime
	case "host":
		return host, refuse("the host runtime is only for a server that was started with --runtime host")
	default:
		return host, refuse("the runtime is docker, builtin, sandbox or host, not %q", wanted.Runtime)
	}
	for _, mount := range wanted.Mounts {
		if !slices.Contains(host.Mounts, mount) {
			return host, refuse("a path is mounted only by a server that was started with --mount %s:%s", mount.Source, mount.Target)
		}
	}
	for name, folder := range wanted.Volumes {
		if host.Volumes[name] != folder {
			return host, refuse("a volume is mapped only by a server that was started with --volume %s=%s", name, folder)
		}
	}
	if len(wanted.Kubectl) > 0 && !slices.Equal(wanted.Kubectl, host.Cluster.Command) {
		return host, refuse("a run here uses the cluster that the server was started with, or the stack's; leave out --kubectl")
	}
	host.Entrypoints = maps.Collect(maps.All(host.Entrypoints))
	maps.Copy(host.Entrypoints, wanted.Entrypoints)
	return host, nil
}

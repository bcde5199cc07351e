package spec

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/internal/core/document"
	"github.com/stile-workflows/stile/internal/core/spec/syntax"
	"github.com/stile-workflows/stile/internal/model"
)

func (s scope) pod() *model.Pod {
	d := s.template
	pod := &model.Pod{Daemon: d.Daemon, ServiceAccount: s.text(d.ServiceAccountName)}
	switch {
	case d.ContainerSet != nil:
		s.containerSet(pod, d.ContainerSet)
	case d.Resource != nil:
		s.resource(pod, d.Resource)
	case d.Script != nil:
		pod.Containers = []model.Container{s.mainContainer(d.Script.Container)}
		pod.Containers[0].Source = s.text(d.Script.Source)
	case d.Container != nil:
		pod.Containers = []model.Container{s.mainContainer(*d.Container)}
	}
	var mirrored []model.Mount
	if i := slices.IndexFunc(pod.Containers, isMain); i >= 0 {
		mirrored = pod.Containers[i].Mounts
	}
	names := s.taggedNamespace("container", containerName)
	helper := func(written syntax.Helper) model.Container {
		names.declare(written.Name, written.At)
		container := s.container(written.Container)
		if written.MirrorVolumeMounts {
			container.Mounts = addMounts(container.Mounts, mirrored)
		}
		return container
	}
	pod.Init, pod.Sidecars = each(d.InitContainers, helper), each(d.Sidecars, helper)
	pod.Volumes = s.volumes()
	return pod
}

func isMain(container model.Container) bool { return container.Name == model.MainContainer }

func (s scope) mainContainer(written syntax.Container) model.Container {
	d := s.template
	if written.Image.Value == "" {
		// Without the image that its author gave it, the step would run on the host.
		written.Image = document.Decode[document.Text](d.librarySpec().Get("templateDefaults").Get(d.body).Get("image"), s.report)
	}
	container := s.container(written)
	container.Name = model.MainContainer
	paths := map[string]bool{}
	claim := func(path document.Text) {
		if path.Value != "" && paths[path.Value] && d.Container != nil {
			s.report.Errorf(path.At, "a volume or an artifact is already placed at %s", path.Value)
		}
		paths[path.Value] = true
	}
	for _, mount := range written.VolumeMounts {
		claim(mount.MountPath)
	}
	for _, artifact := range d.Inputs.Artifacts {
		claim(artifact.Path)
	}
	return container
}

func (s scope) containerSet(pod *model.Pod, set *syntax.ContainerSet) {
	pod.Set = true
	if len(set.Containers) == 0 {
		s.report.Errorf(set.At.Key("containers"), "a containerSet needs at least one container")
	}
	if retry := set.RetryStrategy; retry != nil {
		pod.SetRetries, pod.SetRetryDelay = s.count("retries", retry.Retries.Text), s.duration("duration", retry.Duration)
	}
	shared, names := each(set.VolumeMounts, s.mount), s.namespace("container", containerName)
	graph, named := make([]*vertex, len(set.Containers)), map[string]*vertex{}
	for i, written := range set.Containers {
		written.Name = s.constant("the name of a container", written.Name)
		graph[i] = &vertex{name: written.Name.Value, at: written.Name.At}
		if hasTags(written.Name.Value) || names.declare(written.Name, written.At) {
			named[written.Name.Value] = graph[i]
		}
		container := s.container(written.Container)
		container.Mounts = addMounts(container.Mounts, shared)
		pod.Containers = append(pod.Containers, container)
	}
	for i, written := range set.Containers {
		for _, name := range written.Dependencies {
			if need := named[s.constant("dependencies", name).Value]; need != nil {
				graph[i].needs, pod.Containers[i].After = append(graph[i].needs, need), append(pod.Containers[i].After, need.name)
			} else if name.Given() {
				s.report.Errorf(name.At, "the container %q is not defined%s", name.Value, s.report.Suggest(name.Value, maps.Keys(named)))
			}
		}
	}
	order(graph, nil, s.report)
	d := s.template
	if named[model.MainContainer] == nil && len(d.Inputs.Artifacts)+len(d.Outputs.Parameters)+len(d.Outputs.Artifacts) > 0 {
		s.report.Errorf(set.At.Key("containers"), "a containerSet with input artifacts or with outputs needs a container named main")
	}
}

func (s scope) container(written syntax.Container) model.Container {
	size := func(resource string) string {
		return cmp.Or(s.text(written.Resources.Limits[resource].Text), s.text(written.Resources.Requests[resource].Text))
	}
	for _, bound := range []string{"limits", "requests"} {
		if others := written.At.Get("resources").Get(bound).Without("cpu", "memory"); others != nil {
			for _, field := range others.Fields {
				s.report.Ignore(field.Key)
			}
		}
	}
	if written.Image.Value == "" && len(written.Command) == 0 && written.At != nil && written.At.Kind == document.Map && !s.partial {
		s.report.Warnf(written.At, "with no image, there is no entry point to fall back on; add a command")
	}
	return model.Container{
		Name: s.text(written.Name), Image: s.text(written.Image), WorkingDir: s.text(written.WorkingDir),
		Command: each(written.Command, s.text), Args: each(written.Args, s.text),
		Env: each(written.Env, s.envVar), EnvFrom: each(written.EnvFrom, s.envFrom), Mounts: each(written.VolumeMounts, s.mount),
		Readiness: s.probe(written), CPU: size("cpu"), Memory: size("memory"),
	}
}

func (s scope) probe(of syntax.Container) *model.Probe {
	written := of.ReadinessProbe
	if written == nil {
		return nil
	}
	port := func(port document.Scalar) string {
		if i := slices.IndexFunc(of.Ports, func(p syntax.Port) bool { return p.Name.Value == port.Value }); i >= 0 {
			return strconv.Itoa(of.Ports[i].Number)
		}
		return s.count("a port that is not named under ports", port.Text)
	}
	probe := &model.Probe{DelaySeconds: written.DelaySeconds, PeriodSeconds: written.PeriodSeconds, TimeoutSeconds: written.TimeoutSeconds}
	switch get := written.HTTPGet; {
	case written.Exec != nil:
		probe.Command = each(written.Exec.Command, s.text)
	case get != nil:
		probe.Scheme, probe.Port = strings.ToLower(cmp.Or(get.Scheme.Value, "HTTP")), port(get.Port)
		probe.Path, probe.Headers = s.text(get.Path), each(get.Headers, s.header)
	case written.TCPSocket != nil:
		probe.Port = port(written.TCPSocket.Port)
	default:
		return nil
	}
	return probe
}

package argo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// A pod is compiled in two parts. Its frame is what only Argo's templates can say: the members, their order and
// a script's source. The rest is put into the shape of a Kubernetes pod, patched, and then furnishes the frame.

// maxPodBytes bounds the pods of a workflow, whose own fields are repeated in each.
const maxPodBytes = 64 << 20

// pod also returns the pod's activeDeadlineSeconds, unless that is known only when the step starts.
func (s scope) pod() (*model.Pod, document.Text) {
	d := s.template
	frame := &model.Pod{Daemon: d.Daemon, Containers: []model.Container{{Name: model.MainContainer}}}
	var members []*document.Node
	switch {
	case d.ContainerSet != nil:
		members = s.containerSet(frame, d.ContainerSet)
	case d.Resource != nil:
		s.resource(frame, d.Resource)
		members = append(members, d.At.NewMap().With("name", d.At.NewText(model.MainContainer)))
	case d.Script != nil:
		frame.Containers[0].Source = s.text(d.Script.Source)
		members = append(members, s.mainContainer(d.Script.Container).Without("source"))
	case d.Container != nil:
		members = append(members, s.mainContainer(*d.Container))
	}
	if s.podBytes > maxPodBytes {
		s.report.Errorf(s.run.At,
			"the templates, each with the workflow's volumes and other pod fields, pass the limit of %d MiB",
			maxPodBytes>>20)
		return frame, document.Text{}
	}
	spec := s.podSpec(members)
	s.podBytes += spec.Size() + len(s.run.PodSpecPatch.Value)
	return s.furnishPatched(frame, spec)
}

func (s scope) mainContainer(written syntax.Container) *document.Node {
	d := s.template
	container := written.At.With("name", written.At.NewText(model.MainContainer))
	if written.Image.Value == "" {
		// Without the image that its author gave it, the step would run on the host.
		defaults := d.librarySpec().Get("templateDefaults").Get(d.body)
		container = container.With("image", document.Decode[document.Text](defaults.Get("image"), s.report).At)
	}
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

// containerSet adds the members to a frame, and returns their containers.
func (s scope) containerSet(frame *model.Pod, set *syntax.ContainerSet) (members []*document.Node) {
	frame.Set, frame.Containers = true, nil
	if len(set.Containers) == 0 {
		s.report.Errorf(set.At.Key("containers"), "a containerSet needs at least one container")
	}
	if retry := set.RetryStrategy; retry != nil {
		frame.SetRetries = s.count("retries", retry.Retries.Text)
		frame.SetRetryDelay = s.duration("duration", retry.Duration)
	}
	names := s.namespace("container", containerName)
	graph, named := make([]*vertex, len(set.Containers)), map[string]*vertex{}
	for i, written := range set.Containers {
		name := s.constant("the name of a container", written.Name)
		graph[i] = &vertex{name: name.Value, at: name.At}
		if hasTags(name.Value) || names.declare(name, written.At) {
			named[name.Value] = graph[i]
		}
		frame.Containers = append(frame.Containers, model.Container{Name: name.Value})
		members = append(members, sharingMounts(written.At.With("name", written.At.NewText(name.Value)), set.At))
	}
	for i, written := range set.Containers {
		for _, name := range written.Dependencies {
			if need := named[s.constant("dependencies", name).Value]; need != nil {
				graph[i].needs = append(graph[i].needs, need)
				frame.Containers[i].After = append(frame.Containers[i].After, need.name)
			} else if name.Given() {
				s.report.Errorf(name.At, "the container %q is not defined%s", name.Value,
					s.report.Suggest(name.Value, maps.Keys(named)))
			}
		}
	}
	order(graph, nil, s.report)
	d := s.template
	files := len(d.Inputs.Artifacts) + len(d.Outputs.Parameters) + len(d.Outputs.Artifacts)
	if named[model.MainContainer] == nil && files > 0 {
		s.report.Errorf(set.At.Key("containers"),
			"a containerSet with input artifacts or with outputs needs a container named main")
	}
	return members
}

// sharingMounts gives a container those of another's mounts whose paths are still free.
func sharingMounts(container, other *document.Node) *document.Node {
	mounts := container.Get("volumeMounts").Entries()
	for _, mount := range other.Get("volumeMounts").Entries() {
		if !slices.ContainsFunc(mounts, having("mountPath", mount.TextOf("mountPath"))) {
			mounts = append(mounts, mount)
		}
	}
	return container.With("volumeMounts", container.NewList(mounts...))
}

func having(key, text string) func(*document.Node) bool {
	return func(entry *document.Node) bool { return entry.TextOf(key) == text }
}

func findNamed(entries []*document.Node, name string) *document.Node {
	if i := slices.IndexFunc(entries, having("name", name)); i >= 0 {
		return entries[i]
	}
	return nil
}

// podSpec returns the pod that Argo would make of the template, in the shape of a syntax.PodSpec.
func (s scope) podSpec(members []*document.Node) *document.Node {
	own, run := s.template.At, s.run.At
	names := s.taggedNamespace("container", containerName)
	helper := func(written syntax.Helper) *document.Node {
		names.declare(written.Name, written.At)
		if written.MirrorVolumeMounts {
			return sharingMounts(written.At, findNamed(members, model.MainContainer))
		}
		return written.At
	}
	list := func(containers []*document.Node) *document.Node {
		return own.NewList(each(containers, withoutEmptyImage)...)
	}
	aliases := slices.Concat(run.Get("hostAliases").Entries(), own.Get("hostAliases").Entries())
	spec := own.NewMap().
		With("initContainers", list(each(s.template.InitContainers, helper))).
		With("containers", list(slices.Concat(members, each(s.template.Sidecars, helper)))).
		With("volumes", own.NewList(s.offeredVolumes()...)).
		With("hostAliases", own.NewList(aliases...)).
		With("resources", cmp.Or(own.Get("podResources"), run.Get("podResources"))).
		Adopt("imagePullSecrets", run).Adopt("hostNetwork", run).
		Adopt("serviceAccountName", own).Adopt("activeDeadlineSeconds", own)
	for _, key := range []string{"securityContext", "nodeSelector", "affinity"} {
		spec = spec.Adopt(key, run).Adopt(key, own)
	}
	return spec
}

// withoutEmptyImage leaves the key only to containers that must never run on the host.
func withoutEmptyImage(container *document.Node) *document.Node {
	if container.TextOf("image") == "" {
		return container.Without("image")
	}
	return container
}

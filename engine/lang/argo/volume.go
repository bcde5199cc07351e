package argo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// runClaim starts the claimName that stands for one of the volumeClaimTemplates. No real claim can have it.
const runClaim = "volumeClaimTemplates/"

// offeredVolumes lists the volumes within the template's reach. The first of a name wins.
func (s scope) offeredVolumes() (volumes []*document.Node) {
	claimed := func(claim syntax.VolumeClaim) *document.Node {
		at, name := claim.At, claim.Metadata.Name.Value
		return at.NewMap().Adopt("name", claim.Metadata.At).
			With("persistentVolumeClaim", at.NewMap().With("claimName", at.NewText(runClaim+name)))
	}
	taken := map[string]bool{}
	for _, volume := range slices.Concat(
		s.template.At.Get("volumes").Entries(), s.run.At.Get("volumes").Entries(),
		each(s.run.VolumeClaimTemplates, claimed), s.template.librarySpec().Get("volumes").Entries(),
	) {
		if name := volume.TextOf("name"); name != "" && !taken[name] {
			taken[name] = true
			volumes = append(volumes, ofOneKind(volume))
		}
	}
	return volumes
}

// ofOneKind keeps the uppermost kind of a volume that has been laid over another.
func ofOneKind(volume *document.Node) *document.Node {
	for _, field := range volume.Fields {
		if key := field.Key.Text; syntax.IsVolumeKind(key) && field.Value.Kind != document.Null {
			return volume.NewMap().Adopt("name", volume).Adopt(key, volume)
		}
	}
	return volume
}

// checkClaim refuses a claim whose volume would not start empty.
func (s scope) checkClaim(claim syntax.VolumeClaim) {
	spec := claim.At.Get("spec")
	for _, key := range []string{"dataSource", "dataSourceRef", "selector", "volumeName"} {
		if holds(spec, key) {
			s.report.Refuse(spec.Key(key), "a claim's "+key,
				"mount a persistentVolumeClaim that has the data, or fill the volume in a step")
		}
	}
}

func (s scope) mount(written syntax.Mount) model.Mount {
	s.expect(written.At, "a volume mount", "name", "mountPath")
	return model.Mount{
		Volume: s.text(written.Name), Path: s.text(written.MountPath), ReadOnly: written.ReadOnly,
		SubPath: cmp.Or(s.text(written.SubPathExpr), s.text(written.SubPath)), Expand: written.SubPathExpr.Value != "",
	}
}

// addVolumes compiles those that the pod's containers mount.
func (f furnisher) addVolumes(pod *model.Pod) {
	taken := map[string]bool{}
	for _, container := range slices.Concat(f.spec.Containers, f.spec.InitContainers) {
		for _, mount := range container.VolumeMounts {
			for _, written := range f.volumesNamed(mount.Name) {
				if !taken[written.Name.Value] {
					taken[written.Name.Value] = true
					pod.Volumes = append(pod.Volumes, f.volume(written))
				}
			}
		}
	}
	for _, written := range f.spec.Volumes {
		if written.Claim != nil && written.Claim.ReadOnly {
			makeReadOnly(pod, written.Name.Value)
		}
	}
}

func makeReadOnly(pod *model.Pod, volume string) {
	for _, container := range pod.All() {
		for i, mount := range container.Mounts {
			container.Mounts[i].ReadOnly = mount.ReadOnly || mount.Volume == volume
		}
	}
}

// volumesNamed returns the volume that a mount names or, if either name holds tags, all that it could mean.
func (f furnisher) volumesNamed(name document.Text) []syntax.Volume {
	offers := f.spec.Volumes
	if i := slices.IndexFunc(offers, func(v syntax.Volume) bool { return v.Name.Value == name.Value }); i >= 0 {
		return offers[i : i+1]
	}
	matches := slices.DeleteFunc(slices.Clone(offers), func(v syntax.Volume) bool {
		return !matcher(name.Value)(v.Name.Value) && !matcher(v.Name.Value)(name.Value)
	})
	if len(matches) == 0 && name.Value != "" && !f.partial && !f.tentative {
		names := each(offers, func(v syntax.Volume) string { return v.Name.Value })
		f.report.Warnf(name.At, "the volume %q is not defined, so this step cannot start%s", name.Value,
			f.report.Suggest(name.Value, slices.Values(names)))
	}
	return matches
}

func (f furnisher) volume(written syntax.Volume) model.Volume {
	if f.outer == nil {
		f.scope = f.seeing("steps", "tasks") // those around the pod, which are not known here
	}
	f.lenient = true // a workflow's volume may hold tags that only some of its templates can fill
	only := ofOneKind(written.At)
	written = document.DecodeLeniently[syntax.Volume](only, &document.Report{})
	volume := model.Volume{Kind: model.VolumeOfStep}
	switch {
	case written.Claim != nil && strings.HasPrefix(written.Claim.Name.Value, runClaim):
		volume.Kind = model.VolumeOfRun
	case written.Claim != nil:
		f.expect(written.Claim.At, "a persistentVolumeClaim", "claimName")
		volume.Kind, volume.Outside = model.VolumeClaim, f.text(written.Claim.Name)
	case written.HostPath != nil:
		f.expect(written.HostPath.At, "a hostPath", "path")
		volume.Kind, volume.Outside = model.VolumeHostPath, f.text(written.HostPath.Path)
		volume.Type = f.text(written.HostPath.Type)
	case written.Secret != nil:
		volume = joined(f.keyFiles(model.VolumeSecret, written.Secret.Name, written.Secret.KeyFiles))
	case written.ConfigMap != nil:
		volume = joined(f.keyFiles(model.VolumeConfigMap, written.ConfigMap.Name, written.ConfigMap.KeyFiles))
	case written.DownwardAPI != nil:
		volume = joined(f.fieldFiles(*written.DownwardAPI))
	case written.Projected != nil:
		volume = joined(f.projections(written.Projected))
	case written.Ephemeral != nil:
		f.checkClaim(written.Ephemeral.Template)
	case written.Foreign != nil:
		kind := only.Fields[len(only.Fields)-1].Key
		f.report.Refuse(kind, "a volume of the kind "+kind.Text,
			"use emptyDir, volumeClaimTemplates, an artifact, or a persistentVolumeClaim that you map")
	}
	volume.Name = f.text(written.Name)
	return volume
}

package argo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// mergeKeys names, for each list of a pod that Kubernetes merges entry by entry, the field that tells entries apart.
var mergeKeys = map[string]string{
	"containers": "name", "initContainers": "name", "volumes": "name", "imagePullSecrets": "name", "hostAliases": "ip",
	"env": "name", "volumeMounts": "mountPath", "ports": "containerPort",
}

// argosContainers are those that Argo adds to a pod. What a patch says of them is dropped.
var argosContainers = []string{"init", "wait", "supervisor"}

// furnishPatched furnishes a frame from a pod and the patches that apply to it. If they hold tags, the
// pod shows what is known so far, and keeps what PatchPod needs when the step starts.
func (s scope) furnishPatched(frame *model.Pod, base *document.Node) (*model.Pod, document.Text) {
	patches := slices.DeleteFunc([]document.Text{s.run.PodSpecPatch, s.template.PodSpecPatch},
		func(patch document.Text) bool { return patch.Value == "" })
	f := furnisher{scope: s, fields: sync.OnceValue(s.podFields), fill: valueOf}
	patched := base
	for _, patch := range patches {
		tagged := s
		tagged.lenient = patch.At == s.run.PodSpecPatch.At // Argo checks only the template's
		f.tentative = hasTags(tagged.text(patch)) || f.tentative
		patched = s.applyPatch(frame, patched, s.foreseePatch(patch))
	}
	f.spec = document.DecodeLeniently[syntax.PodSpec](patched, &document.Report{})
	f.checkImages(base)
	pod := f.furnish(frame)
	if !f.tentative {
		return pod, f.spec.ActiveDeadlineSeconds.Text
	}
	pod.Patch = &model.PodPatch{
		Base: base.Source(), Texts: each(patches, valueOf), Fields: f.fields(),
		Deadline: s.count("activeDeadlineSeconds", f.spec.ActiveDeadlineSeconds.Text),
	}
	return pod, document.Text{}
}

// foreseePatch reads as much of a patch as does not wait for the run. It is nil if that is nothing.
func (s scope) foreseePatch(patch document.Text) *document.Node {
	var text strings.Builder
	var tags []string
	known := s.constants.Replace(patch.Value)
	for _, piece := range expression.Split(known) {
		if piece.Kind != expression.Literal {
			tags = append(tags, fmt.Sprintf("stiletag%dx", len(tags)), piece.Text)
			piece.Text = tags[len(tags)-2]
		}
		text.WriteString(piece.Text)
	}
	root, problems := document.ReadEmbedded(text.String(), patch.At, strings.NewReplacer(tags...))
	if problems != nil && tags == nil {
		s.report.ErrorIfReachedf(patch.At, "podSpecPatch: %s", problems[0].Message)
	}
	// A retry may give a parameter another value, and so name another ConfigMap.
	mayChange := known != patch.Value && strings.Contains(known, "configMap")
	if mayChange || tags != nil && (problems != nil || mayNameAnything(root)) {
		s.configMap(&syntax.KeyRef{Name: document.Text{Value: "{{any}}"}}, true)
	}
	return root
}

// mayNameAnything reports whether a tag stands for a part of a patch that can refer to a ConfigMap.
func mayNameAnything(part *document.Node) bool {
	if part == nil || part.Unsettled() {
		return part != nil
	}
	for key := range strings.FieldsSeq("containers initContainers env envFrom valueFrom volumes") {
		if mayNameAnything(part.Get(key)) {
			return true
		}
	}
	return slices.ContainsFunc(part.Items, mayNameAnything)
}

// applyPatch checks a patch, which may be nil, and merges it into a pod.
func (s scope) applyPatch(frame *model.Pod, pod, patch *document.Node) *document.Node {
	if patch == nil || patch.Unsettled() {
		return pod
	}
	if patch.Kind != document.Map {
		s.report.ErrorIfReachedf(patch, "a podSpecPatch must be a map, not %s", patch.Kind)
		return pod
	}
	for _, key := range []string{"containers", "initContainers"} {
		if list := patch.Get(key); list != nil && list.Kind == document.List {
			patch = patch.With(key, withoutStrangers(list, pod.Get(key)))
		}
	}
	args := findNamed(patch.Get("containers").Entries(), model.MainContainer).Get("args")
	if args != nil && slices.ContainsFunc(frame.Containers, func(c model.Container) bool { return c.Source != "" }) {
		s.report.Refuse(args, "a patch of a script's args, which end in the path of its source,", "patch its command")
	}
	// Argo reads a patch only when it makes a pod.
	var faults document.Report
	document.DecodeLeniently[syntax.PodSpec](document.Patch(nil, patch, mergeKeys, &faults), &faults)
	s.report.AddIfReached(&faults)
	keys := maps.Clone(mergeKeys)
	if len(pod.Get("hostAliases").Entries()) == 0 { // Kubernetes then keeps all the entries that share an address.
		delete(keys, "hostAliases")
	}
	return document.Patch(pod, patch, keys, &document.Report{})
}

// withoutStrangers drops from a patch's containers those that are Argo's, or that only a tag will name.
func withoutStrangers(containers, inPod *document.Node) *document.Node {
	return containers.NewList(slices.DeleteFunc(slices.Clone(containers.Items), func(entry *document.Node) bool {
		name := entry.Get("name")
		doubtful := name.Unsettled() || slices.Contains(argosContainers, entry.TextOf("name"))
		return doubtful && findNamed(inPod.Entries(), name.Text) == nil
	})...)
}

// checkImages refuses a container that only a patch or a tag leaves with no image, since it would run on the host.
func (f furnisher) checkImages(base *document.Node) {
	lists := map[string][]syntax.Container{"containers": f.spec.Containers, "initContainers": f.spec.InitContainers}
	for key, containers := range lists {
		for _, c := range containers {
			if strings.TrimSpace(c.Image.Value) != "" || f.tentative {
				continue
			}
			switch written := findNamed(base.Get(key).Entries(), c.Name.Value); {
			case written == nil:
				f.report.ErrorIfReachedf(c.At,
					"the podSpecPatch adds the container %q, which has no image; check its name", c.Name.Value)
			case written.Get("image") != nil:
				f.report.ErrorIfReachedf(c.At, "the image of the container %q is empty", c.Name.Value)
			}
		}
	}
}

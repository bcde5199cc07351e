package argo

import (
	"cmp"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/document"
)

// The labels by which a pod asks for an operating system and a processor.
var (
	systemLabels = []string{"kubernetes.io/os", "beta.kubernetes.io/os"}
	archLabels   = []string{"kubernetes.io/arch", "beta.kubernetes.io/arch"}
)

// platform refuses a pod that cannot run on Linux. It returns the processor that the pod must have, if any.
func (f furnisher) platform() string {
	const instead = "run the step elsewhere, and call it from an http template"
	spec := f.spec
	system := cmp.Or(spec.OS.Name.At, f.selected(systemLabels))
	switch {
	case system != nil && system.Text != "linux" && !system.Unsettled():
		name := f.constant("a pod's operating system", document.Text{Value: system.Text, At: system})
		if name.Value != "linux" {
			f.report.Refuse(system, "a pod for "+name.Value, instead)
		}
	case !f.affinityAllows(systemLabels, "linux"):
		f.report.Refuse(spec.At.Key("affinity"), "a pod that may not run on Linux", instead)
	}
	others := spec.NodeSelector.Without(slices.Concat(systemLabels, archLabels)...)
	if others != nil && len(others.Fields) > 0 {
		f.report.Ignore(spec.At.Key("nodeSelector"))
	}
	arches := slices.DeleteFunc([]string{"amd64", "arm64"}, func(arch string) bool {
		return !f.affinityAllows(archLabels, arch)
	})
	if len(arches) == 2 && spec.Affinity != nil {
		f.report.Ignore(spec.At.Key("affinity"))
	}
	switch arch := f.selected(archLabels); {
	case arch != nil:
		return f.text(document.Text{Value: arch.Text, At: arch})
	case len(arches) == 0:
		f.report.Refuse(spec.At.Key("affinity"), "an affinity that allows neither amd64 nor arm64 by name",
			"set kubernetes.io/arch in nodeSelector")
	case len(arches) == 1:
		return arches[0]
	}
	return ""
}

func (f furnisher) selected(labels []string) *document.Node {
	return cmp.Or(each(labels, f.spec.NodeSelector.Get)...)
}

// affinityAllows reports whether a node whose labels have this value can meet what the pod requires.
func (f furnisher) affinityAllows(labels []string, value string) bool {
	excludes := func(requirement *document.Node) bool {
		values := requirement.Get("values").Entries()
		if !slices.Contains(labels, requirement.TextOf("key")) ||
			slices.ContainsFunc(values, (*document.Node).Unsettled) {
			return false
		}
		listed := slices.ContainsFunc(values, func(listed *document.Node) bool { return listed.Text == value })
		operator := requirement.TextOf("operator")
		return operator == "In" && !listed || operator == "NotIn" && listed
	}
	required := f.spec.Affinity.Get("nodeAffinity").Get("requiredDuringSchedulingIgnoredDuringExecution")
	terms := required.Get("nodeSelectorTerms").Entries()
	return len(terms) == 0 || slices.ContainsFunc(terms, func(term *document.Node) bool {
		return !slices.ContainsFunc(term.Get("matchExpressions").Entries(), excludes)
	})
}

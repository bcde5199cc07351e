package kudo

import "github.com/stile-workflows/stile/engine/lang/kube"

// label gives a resource the labels that KUDO does, which packages' selectors rely on, and the instance's namespace in place of another.
func (c Context) label(resource kube.Object) {
	if resource.Text("metadata", "namespace") != "" {
		resource.Set(c.Cluster.Namespace, "metadata", "namespace")
	}
	bearers := []kube.Object{resource}
	switch spec := resource.At("spec"); resource.Text("kind") {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job":
		bearers = append(append(bearers, spec.At("template")), spec.At("volumeClaimTemplates").Items()...)
	case "CronJob":
		bearers = append(bearers, spec.At("jobTemplate", "spec", "template"))
	}
	for _, bearer := range bearers {
		bearer.Set("kudo", "metadata", "labels", "heritage")
		bearer.Set(c.Instance, "metadata", "labels", kube.InstanceLabel)
		bearer.Set(c.Release.Package.Name, "metadata", "labels", "kudo.dev/operator")
	}
}

package kudo

import (
	"crypto/sha256"
	"fmt"

	"github.com/stile-workflows/stile/engine/lang/kube"
)

// KUDO's annotations: one on a template for pods, and one by which a ConfigMap or a Secret restarts none.
const (
	hashAnnotation = "kudo.dev/dependencies-hash"
	skipAnnotation = "kudo.dev/skip-hash-calculation"
)

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// noteContent records the digest of a ConfigMap or a Secret.
func (c Context) noteContent(o kube.Object) {
	if kind := kube.TypeOf(o.Resource()); kind != "configmap" && kind != "secret" {
		return
	}
	name := kube.NameOf(o.Resource())
	if o.Has("metadata", "annotations", skipAnnotation) {
		delete(c.Contents, name)
		return
	}
	content := kube.Named(o.Resource())
	for _, key := range []string{"data", "binaryData", "stringData"} {
		if o.Has(key) {
			content.Append(o.At(key), key)
		}
	}
	c.Contents[name] = digest(content.JSON())
}

// hashDependencies has a workload's pods replaced when a ConfigMap or a Secret that they mount changes.
func (c Context) hashDependencies(o kube.Object) {
	if kind := o.Text("kind"); kind != "Deployment" && kind != "StatefulSet" && kind != "DaemonSet" {
		return
	}
	template, contents := o.At("spec", "template"), ""
	for _, volume := range template.At("spec", "volumes").Items() {
		contents += c.Contents["configmap/"+volume.Text("configMap", "name")] + c.Contents["secret/"+volume.Text("secret", "secretName")]
	}
	for _, secret := range template.At("spec", "imagePullSecrets").Items() {
		contents += c.Contents["secret/"+secret.Text("name")]
	}
	if contents != "" {
		template.Set(digest(contents), "metadata", "annotations", hashAnnotation)
	}
}

package argo

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

func (f furnisher) envVar(written syntax.EnvVar, in syntax.Container) model.EnvVar {
	f.expect(written.At, "an environment variable", "name")
	from := written.ValueFrom
	variable := model.EnvVar{
		Name: f.text(written.Name), Value: f.text(written.Value),
		Secret: f.keyRef(from.Secret), ConfigMap: f.configMap(from.ConfigMap, false),
	}
	switch {
	case from.Field != nil:
		variable.Value = f.podField(from.Field)
	case from.Resource != nil:
		variable.Value = f.resourceField(from.Resource, in.Name.Value)
	}
	return variable
}

func (s scope) envFrom(written syntax.EnvFrom) model.EnvFrom {
	return model.EnvFrom{
		Prefix: s.text(written.Prefix), Secret: s.keyRef(written.Secret),
		ConfigMap: s.configMap(written.ConfigMap, false),
	}
}

const (
	// loopback is the address of a pod and of its host, as a step sees them.
	loopback = "127.0.0.1"

	accountField  = "spec.serviceAccountName"
	nodeNameField = "metadata.annotations['workflows.argoproj.io/node-name']"
)

var (
	fixedFields = map[string]string{
		"metadata.name":      "{{pod.name}}",
		"metadata.uid":       "{{pod.name}}",
		"spec.nodeName":      "localhost",
		"status.podIP":       loopback,
		"status.podIPs":      loopback,
		"status.hostIP":      loopback,
		"status.hostIPs":     loopback,
		"metadata.namespace": "{{workflow.namespace}}",
		accountField:         "{{workflow.serviceAccountName}}",
		nodeNameField:        "{{node.name}}",

		"metadata.labels['workflows.argoproj.io/workflow']": "{{workflow.name}}",
	}
	metadataField = regexp.MustCompile(`^(metadata\.(?:labels|annotations))\['(.+)'\]$`)
)

// podFields returns the text that stands for each fieldPath.
func (s scope) podFields() map[string]string {
	fields := map[string]string{}
	for _, family := range []string{"labels", "annotations"} {
		add := func(key, text string) { fields["metadata."+family+"['"+key+"']"] = text }
		for name := range s.globals.names("") {
			if key, found := strings.CutPrefix(name, "workflow."+family+"."); found && key != "json" {
				add(key, "{{"+name+"}}")
			}
		}
		for _, metadata := range []*document.Node{s.run.PodMetadata.At, s.template.Metadata.At} {
			if own := metadata.Get(family); own != nil {
				for _, field := range own.Fields {
					add(field.Key.Text, field.Value.Text)
				}
			}
		}
	}
	maps.Copy(fields, fixedFields)
	if s.template.retry != nil {
		fields[nodeNameField] += "({{retries}})" // the pod is an attempt's
	}
	return fields
}

func (f furnisher) podField(ref *syntax.FieldRef) string {
	path, fields := ref.Path.Value, f.fields()
	text, known := fields[path]
	switch account := cmp.Or(f.spec.ServiceAccountName.Value, f.spec.ServiceAccount.Value); {
	case path == accountField && account != "":
		return account
	case path == "metadata.labels", path == "metadata.annotations":
		text = listFields(fields, path)
	case !known && !metadataField.MatchString(path) && !ref.Path.At.Unsettled():
		f.report.Refuse(ref.At.Key("fieldPath"), "the fieldPath "+strconv.Quote(path),
			"give a value, which may hold tags such as {{workflow.uid}}")
	}
	f.lenient = true
	return f.text(document.Text{Value: f.fill(document.Text{Value: text, At: ref.At}), At: ref.At})
}

// listFields returns all labels or all annotations, as the kubelet writes them to a file.
func listFields(fields map[string]string, family string) string {
	var lines []string
	for path, text := range fields {
		if match := metadataField.FindStringSubmatch(path); match != nil && match[1] == family {
			lines = append(lines, match[2]+"="+strconv.Quote(text))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// resourceField returns a limit or a request, in units of the divisor and rounded up.
func (f furnisher) resourceField(ref *syntax.ResourceRef, container string) string {
	var resources syntax.Resources
	for _, c := range slices.Concat(f.spec.InitContainers, f.spec.Containers) {
		if c.Name.Value == cmp.Or(ref.Container.Value, container) {
			resources = c.Resources
		}
	}
	bound, name, _ := strings.Cut(ref.Resource.Value, ".")
	quantity := resources.Limits[name].Value
	if bound == "requests" {
		quantity = cmp.Or(resources.Requests[name].Value, quantity, "0")
	}
	amount, isAmount := model.ParseQuantity(quantity)
	divisor, isDivisor := model.ParseQuantity(cmp.Or(ref.Divisor.Value, "1"))
	if !isAmount || !isDivisor {
		if !f.tentative {
			f.report.Refuse(ref.At, "a resourceFieldRef to a limit that is not set as a quantity",
				"set "+ref.Resource.Value+" under resources")
		}
		return ""
	}
	// In thousandths both are whole, so that 100m is exactly 100 times 1m.
	return strconv.FormatFloat(math.Ceil(math.Round(amount*1000)/cmp.Or(math.Round(divisor*1000), 1000)), 'f', 0, 64)
}

package stack

import (
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

func TestAdmitOnFargate(t *testing.T) {
	with := *settings
	with.Fargate = &Fargate{Images: []string{"node*", "python*"}, Timeout: 12 * time.Hour}
	const mount = ", volumeMounts: [{name: v, mountPath: /data}]}"
	const node = "container: {image: node}"
	patched := func(patch string) string { return ", podSpecPatch: '" + patch + "'" }
	for template, want := range map[string]string{
		"container: {image: node, command: [x]" + mount + ", timeout: 12h, serviceAccountName: quick":          "",
		"container: {image: '{{workflow.name}}', command: [x]" + mount:                                         "",
		"container: {image: node, command: [x], resources: {limits: {cpu: '{{workflow.name}}'}}}":              "",
		"container: {image: node, command: [x]}, sidecars: [{name: s, image: node, command: [x]}]":             "",
		"container: {image: node, command: [x]}, sidecars: [{name: s, image: node2, command: [x]}]":            "",
		"container: {image: 'python:3.13', command: [x]}, timeout: 1h":                                         `of the runner "quick"`,
		"container: {command: [x]" + mount:                                                                     "a runner cannot mount",
		"container: {image: node, command: [x]}, inputs: {artifacts: [{name: a, path: /src, raw: {data: x}}]}": "",
		"container: {image: node}":                                                     "",
		"container: {image: ruby, command: [x]}":                                       "does not run the image ruby",
		"container: {image: node, command: [x]}, timeout: 13h":                         "beyond the 12h0m0s",
		"container: {image: node, command: [x]}, serviceAccountName: argo":             "get the default one",
		"container: {image: node, command: [x], resources: {requests: {cpu: 17}}}":     "largest task",
		"container: {image: node, command: [x], resources: {requests: {memory: 2GB}}}": "write a quantity",

		node + ", activeDeadlineSeconds: 50000" + patched("containers: [{name: main, args: [{{pod.name}}]}]"): "beyond the 12h0m0s",
		node + ", activeDeadlineSeconds: 50000" + patched("activeDeadlineSeconds: {{workflow.priority}}"):     "",
		node + patched("containers: [{name: main, resources: {limits: {a/gpu: {{workflow.priority}} }}}]"):    "unless that is 0",
		node + patched("terminationGracePeriodSeconds: 600"):                                                  "",
		node + patched("terminationGracePeriodSeconds: 601"):                                                  "beyond the 600",
		"container: {command: [x]}" + patched("terminationGracePeriodSeconds: 31"):                            "beyond a runner's 30",
		node + ", serviceAccountName: '{{workflow.name}}'":                                                    "gets the default role",
	} {
		text := "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: w}, spec: {volumes: [{name: v, emptyDir: {}}], entrypoint: main, templates: [{name: main, " + template + "}]}}"
		program, problems := argo.Compile(model.File{Name: "w.yaml", Data: []byte(text)}, argo.Options{})
		if program != nil {
			problems = with.Admit(program)
		}
		expect(t, template, problems, want)
	}
}

func TestSize(t *testing.T) {
	one := func(cpu, memory string) []model.Container { return []model.Container{{CPU: cpu, Memory: memory}} }
	for _, c := range []struct {
		pod  model.Pod
		want Size
	}{
		{model.Pod{Containers: one("", "")}, Size{512, 1024}},
		{model.Pod{Containers: one("100m", "32Mi")}, Size{256, 512}},
		{model.Pod{Containers: one("0.25", "600M")}, Size{256, 1024}},
		{model.Pod{Containers: one("1", "")}, Size{1024, 2048}},
		{model.Pod{Containers: one("", "9e9")}, Size{2048, 9 * 1024}},
		{model.Pod{Containers: one("4", "31Gi")}, Size{8192, 32 * 1024}},
		{model.Pod{Containers: one("16", "120Gi")}, Size{16384, 120 * 1024}},
		{model.Pod{Containers: one("600m", "1Gi"), Sidecars: one("600m", "1Gi"), Init: one("1", "5Gi")}, Size{2048, 5 * 1024}},
	} {
		if got, err := sizeOf(&c.pod); got != c.want {
			t.Errorf("%+v: got %v (%v), want %v", c.pod, got, err, c.want)
		}
	}
}

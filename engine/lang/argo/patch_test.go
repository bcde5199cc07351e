package argo_test

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

// withPatch is a workflow whose template has a patch.
func withPatch(patch string) string {
	return `
kind: Workflow
spec:
  entrypoint: main
  arguments: {parameters: [{name: gpus, value: 2}]}
  securityContext: {runAsUser: 1, runAsGroup: 2}
  volumes: [{name: a, emptyDir: {}}, {name: other, secret: {secretName: "{{inputs.parameters.absent}}"}}]
  volumeClaimTemplates: [{metadata: {name: work}}]
  templates:
  - name: main
    inputs: {parameters: [{name: p, default: x}]}
    activeDeadlineSeconds: 5
    container:
      image: app
      args: ["{{inputs.parameters.p}}"]
      env: [{name: A, value: a}, {name: B, value: b}]
      volumeMounts: [{name: a, mountPath: /a}]
      resources: {limits: {cpu: 2}, requests: {memory: 1Gi}}
    sidecars: [{name: db, image: db}]
    podSpecPatch: |
      ` + strings.ReplaceAll(patch, "\n", "\n      ")
}

// started returns a template's pod as a step would get it, if its input p had the value.
func started(t *testing.T, pod *model.Pod, value string) (*model.Pod, string, error) {
	t.Helper()
	frame := argo.Frame(pod)
	values := map[string]string{"inputs.parameters.p": value, "workflow.parameters.gpus": "0", "pod.name": "pod"}
	return argo.PatchPod(&frame, pod.Patch, func(text string) (filled string, err error) {
		for _, piece := range expression.Split(text) {
			if name, isTag := expression.OnlyTag(piece.Text); isTag {
				piece.Text = values[name]
				if name == "inputs.parameters.absent" {
					return "", expression.ErrUndefined
				}
			}
			filled += piece.Text
		}
		return filled, nil
	})
}

func TestPatchIsMergedAsKubernetesDoes(t *testing.T) {
	main := func(pod *model.Pod) model.Container { return pod.Containers[0] }
	env := func(pod *model.Pod) any { return main(pod).Env }
	for patch, c := range map[string]struct {
		part func(*model.Pod) any
		want string
	}{
		`containers: [{name: main, env: [{name: C, value: c}, {name: B, value: new}]}]`: {
			env, `[{"name": "C", "value": "c"}, {"name": "A", "value": "a"}, {"name": "B", "value": "new"}]`},
		`containers: [{name: main, env: [{name: A, $patch: delete}]}]`:    {env, `[{"name": "B", "value": "b"}]`},
		`containers: [{name: main, env: [{$patch: replace}, {name: C}]}]`: {env, `[{"name": "C"}]`},
		`containers: [{name: main, env: null}]`:                           {env, `null`},
		`containers: [{name: main, $setElementOrder/env: [{name: B}, {name: A}]}]`: {
			env, `[{"name": "B", "value": "b"}, {"name": "A", "value": "a"}]`},
		`{"containers": [{"name": "main", "env": [{"name": "A", "value": null, "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]}]}`: {
			env, `[{"name": "A", "secret": {"name": "s", "key": "k"}}, {"name": "B", "value": "b"}]`},
		`containers: [{name: main, resources: {requests: {cpu: 1, memory: 2Gi}, limits: {nvidia.com/gpu: 1, a/b: 0}}}]`: {
			func(p *model.Pod) any { return []any{main(p).CPU, main(p).Memory, main(p).Devices} }, `["2", "2Gi", {"nvidia.com/gpu": "1"}]`},
		`containers: [{name: main, resources: {$patch: replace, requests: {cpu: 1}}}]`: {
			func(p *model.Pod) any { return []any{main(p).CPU, main(p).Memory} }, `["1", ""]`},
		`{securityContext: {runAsUser: 7}, containers: [{name: db, securityContext: {runAsGroup: 0}}]}`: {
			func(p *model.Pod) any { return []any{main(p).Security, p.Sidecars[0].Security} }, `[{"user": 7, "group": 2}, {"user": 7, "group": 0}]`},
		`{containers: [{name: db, $patch: delete}, {name: wait, image: x}, {name: new, image: n1}], initContainers: [{name: init}, {name: i, image: i}]}`: {
			func(p *model.Pod) any { return []any{len(p.All()), p.Sidecars[0].Image, p.Init[0].Image} }, `[3, "n1", "i"]`},
		`{volumes: [{name: a, $retainKeys: [name, hostPath], hostPath: {path: /h}}], containers: [{name: main, volumeMounts: [{name: work, mountPath: /w}]}]}`: {
			func(p *model.Pod) any { return p.Volumes }, `[{"name": "work", "kind": "run"}, {"name": "a", "kind": "hostPath", "outside": "/h"}]`},
		`hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]`: {
			func(p *model.Pod) any { return p.HostAliases }, `[{"ip": "10.0.0.1", "names": ["a"]}, {"ip": "10.0.0.1", "names": ["b"]}]`},
		`terminationGracePeriodSeconds: 45`: {func(p *model.Pod) any { return p.GraceSeconds }, `45`},
		`{serviceAccountName: a.b, imagePullSecrets: [{name: s}], nodeSelector: {kubernetes.io/arch: arm64}}`: {
			func(p *model.Pod) any { return []any{p.ServiceAccount, p.PullSecrets, p.Arch} }, `["a.b", ["s"], "arm64"]`},
	} {
		t.Run(patch, func(t *testing.T) {
			wantJSON(t, c.part(mustCompile(t, withPatch(patch), argo.Options{}).Templates["main"].Action.Pod), c.want)

			// The same, when only a tag reveals it.
			pod := mustCompile(t, withPatch("{{inputs.parameters.p}}"), argo.Options{}).Templates["main"].Action.Pod
			pod, _, err := started(t, pod, patch)
			if err != nil {
				t.Fatal(err)
			}
			wantJSON(t, c.part(pod), c.want)
		})
	}
}

func TestPatchThatCannotBeHonouredIsRefused(t *testing.T) {
	for patch, want := range map[string]string{
		`hostPID: true`: "hostPID is not supported",
		`nodeSelector: {kubernetes.io/os: windows}`:  "a pod for windows is not supported",
		`containers: [{name: mian, args: [a]}]`:      `adds the container "mian", which has no image`,
		`containers: [{name: main, image: null}]`:    `the image of the container "main" is empty`,
		`containers: [{name: main, $patch: delete}]`: `removes the container "main"`,
		`containers: [{args: [a]}]`:                  "an entry of containers needs name",
		`containers: [{name: main, tty: true}]`:      "tty is not supported",
		`volumes: [{name: a, nfs: {path: /}}]`:       "a volume of the kind nfs",
		`securityContext: {runAsUser: root}`:         "runAsUser must be a whole number",
		`[a]`:                                        "must be a map",
		`{a`:                                         "not valid YAML",
	} {
		program, problems := argo.Compile(yamlFile("f.yaml", withPatch(patch)), argo.Options{})
		if got := problemLines(problems); program != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", patch, got, want)
		}
		pod := mustCompile(t, withPatch("{{inputs.parameters.p}}"), argo.Options{}).Templates["main"].Action.Pod
		if _, _, err := started(t, pod, patch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, when the step starts: got %v, want %q", patch, err, want)
		}
	}
}

func TestTaggedPatchShowsWhatIsKnown(t *testing.T) {
	template := mustCompile(t, withPatch(`activeDeadlineSeconds: {{inputs.parameters.p}}
containers:
- name: main
  securityContext: {runAsUser: {{inputs.parameters.p}}, privileged: true}
  resources: {limits: {nvidia.com/gpu: {{workflow.parameters.gpus}}, memory: "{{inputs.parameters.p}}Gi"}}
  env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]`),
		argo.Options{}).Templates["main"]
	known := template.Action.Pod.Containers[0]
	wantJSON(t, []any{known.Security, known.Devices, known.Memory, template.Timeouts},
		`[{"user": 1, "group": 2, "privileged": true}, {"nvidia.com/gpu": "2"}, "{{inputs.parameters.p}}Gi", null]`)

	pod, seconds, err := started(t, template.Action.Pod, "9")
	if err != nil {
		t.Fatal(err)
	}
	got := pod.Containers[0]
	wantJSON(t, []any{got.Security.User, got.Devices, got.Memory, got.Args, got.Env, seconds, pod.Patch},
		`[9, null, "9Gi", ["9"], [{"name": "A", "value": "pod"}, {"name": "B", "value": "9216"}], "9", null]`)
}

func TestPatchedPodFillsEachTagOnce(t *testing.T) {
	const output = "{{pod.name}} \xff"
	pod := mustCompile(t, withPatch(`serviceAccountName: "{{pod.name}}"`), argo.Options{}).Templates["main"].Action.Pod
	pod, _, err := started(t, pod, output)
	if err != nil || pod.Containers[0].Args[0] != output {
		t.Errorf("got %+v, %v", pod, err)
	}
	pod = mustCompile(t, withPatch("{{inputs.parameters.p}}"), argo.Options{}).Templates["main"].Action.Pod
	if _, _, err := started(t, pod, `containers: [{name: main, volumeMounts: [{name: other, mountPath: /o}]}]`); err == nil {
		t.Error("a volume was mounted whose tag cannot be filled")
	}
}

func TestTemplatesPatchFollowsTheWorkflows(t *testing.T) {
	program := mustCompile(t, `
kind: Workflow
spec: {workflowTemplateRef: {name: base}}
---
kind: WorkflowTemplate
metadata: {name: base}
spec:
  entrypoint: main
  podSpecPatch: '{"activeDeadlineSeconds": 7, "containers": [{"name": "main", "image": "first", "workingDir": "/first"}]}'
  templateDefaults: {podSpecPatch: 'containers: [{name: main, image: second}]'}
  templates: [{name: main, activeDeadlineSeconds: 5, script: {image: own, source: x}}]`, argo.Options{})
	template := program.Templates["main"]
	wantJSON(t, []any{template.Action.Pod.Containers, template.Timeouts},
		`[[{"name": "main", "image": "second", "workingDir": "/first", "source": "x"}], ["7"]]`)
}

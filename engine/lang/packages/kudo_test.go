package packages_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// operator is a KUDO package whose deploy has a step for each task, given as "KIND SPEC".
func operator(dir string, tasks ...string) string {
	declared, steps := "", ""
	for i, task := range tasks {
		kind, spec, _ := strings.Cut(task, " ")
		name := string(rune('a' + i))
		declared += "{name: " + name + ", kind: " + kind + ", spec: {" + spec + "}}, "
		steps += "{name: step, tasks: [" + name + "]}, "
	}
	return strings.ReplaceAll(`-- DIR/operator.yaml --
name: DIR
operatorVersion: 1.0.0
appVersion: 5.70
tasks: [`+declared+`{name: bye, kind: Apply, spec: {resources: [bye.yaml]}}]
plans:
  deploy: {phases: [{name: main, steps: [`+steps+`]}]}
  cleanup: {phases: [{name: main, steps: [{name: bye, tasks: [bye]}]}]}
-- DIR/params.yaml --
parameters:
- {name: ENABLED, default: true}
- {name: HOSTS, type: array, default: [a, b]}
- {name: LIMITS, type: map, default: {cpu: 2, spare: 0, "on": "yes", zones: [{name: a}]}}
- {name: PEERS, type: array}
- {name: EMPTY, required: false}
- {name: ODD, default: 1, trigger: absent}
-- DIR/templates/one.yaml --
{apiVersion: v1, kind: Service, metadata: {name: "{{ .Name }}"}}
-- DIR/templates/bye.yaml --
{apiVersion: batch/v1, kind: Job, metadata: {name: "bye-{{ .Name }}"}}
`, "DIR", dir)
}

// onCluster records each step as its verb and the names in the resources that it gets.
func onCluster(t *testing.T) (in *installation, resources *string) {
	in, resources = newInstallation(t), new(string)
	in.perform = func(task *model.Task) (result model.Result) {
		said, code := "generate", 0
		switch pod := task.Action.Pod; {
		case len(pod.Containers[0].Command) == 3:
			said, code = "fail", 1
		case pod.Kube == nil:
		case pod.Kube.Install.Verb == model.InstallIdentify:
			for _, file := range task.Files {
				result.Outputs.Parameters = append(result.Outputs.Parameters, model.Parameter{Name: file.Name, Value: "the " + file.Name})
			}
			result.Phase = model.Succeeded
			return result
		case pod.Kube.Cluster.ID.UID != "the cluster-uid":
			t.Errorf("%s is for the cluster %+v", task.Name, pod.Kube.Cluster)
		default:
			said, *resources = string(pod.Kube.Install.Verb), pod.Kube.Install.Manifest
		}
		for line := range strings.Lines(*resources) {
			if _, name, named := strings.Cut(line, "name: "); named && said != "fail" && said != "generate" {
				name, _, _ = strings.Cut(name, ",")
				said += " " + strings.Trim(name, "\"}\n")
			}
		}
		for _, artifact := range task.Artifacts {
			result.Outputs.Artifacts = append(result.Outputs.Artifacts, model.Artifact{Name: artifact.Name, Location: &model.Location{Raw: new("")}})
		}
		in.printed = append(in.printed, said)
		if said == in.broken {
			code = 1
		}
		result.Phase, result.Outputs.ExitCode = []model.Phase{model.Succeeded, model.Failed}[code], &code
		return result
	}
	return in, resources
}

func TestKudoResourcesAreItems(t *testing.T) {
	pkg := operator("p", "Toggle parameter: ENABLED, resources: [one.yaml]", "Dummy done: true")
	in, _ := onCluster(t)
	in.do(pkg, "")
	in.expectItems("service/x")
	if decision := in.do(pkg, "ENABLED=false"); !slices.Equal(decision.Removed, []string{"service/x"}) {
		t.Errorf("got %+v", decision)
	}
	in.expectPrinted("delete x")
	in.expectItems("")
	if _, err := in.change(pkg, "ODD=2"); err == nil || !strings.Contains(err.Error(), `triggers the plan "absent"`) {
		t.Errorf("an unknown trigger gave %v", err)
	}

	in.broken = "apply x"
	in.do(pkg, "-ENABLED")
	in.expectPrinted(slices.Repeat([]string{"apply x"}, 5)...)
	in.do("", "delete")
	in.expectPrinted("apply bye-x", "delete bye-x x")
}

func TestKudoDeleteAndDummy(t *testing.T) {
	for task, want := range map[string]string{
		"Delete resources: [one.yaml]":     "apply x,delete x,Succeeded",
		"Dummy wantErr: true, fatal: true": "apply x,fail,Failed",
		"Dummy wantErr: true":              "apply x,fail,fail,fail,fail,fail,Failed",
		"Dummy ":                           "apply x,Running",
	} {
		in, _ := onCluster(t)
		in.must(operator("p", "Apply resources: [one.yaml]", task), "")
		phase := in.run().Status().Phase
		if got := strings.Join(append(in.printed, string(phase)), ","); got != want {
			t.Errorf("%s gave %s, want %s", task, got, want)
		}
	}
}

func TestKudoTemplates(t *testing.T) {
	for template, want := range map[string]string{
		`{{ .Namespace }} {{ .OperatorName }} {{ .AppVersion }} {{ .PlanName }}.{{ .PhaseName }}.{{ .StepName }}`: "default p 5.70 deploy.main.step",
		`{{ eq .Params.ENABLED "true" }} {{ .Params.EMPTY | default "none" }} {{ .Params.LIMITS.cpu }}`:           "true none 2",
		`{{ range $i, $h := .Params.HOSTS }}{{ add $i 1 }}{{ upper $h }}{{ end }} {{ until (int "2") }}`:          "1A2B [0 1]",
		`{{ len (randAlpha 9) }} {{ now | date "2006" }} {{ len .Params.PEERS }}`:                                 "9 2027 0",
		`{{ gt .Params.LIMITS.cpu 1.0 }} {{ if .Params.LIMITS.spare }}some{{ else }}none{{ end }}`:                "true none",
		`{{ toYaml .Params.LIMITS | replace "\n" "/" }}`:                                                          `cpu: 2/"on": "yes"/spare: 0/zones:/- name: a/`,
		`{{ "{{workflow.name}} {{= 1 + 1 }}" }}`:                                                                  "{{workflow.name}} {{= 1 + 1 }}",
		`{{ .Params.ABSENT }}`:                                                                                    `!no entry for key "ABSENT"`,
		`{{ env "HOME" }}`:                                                                                        "!not supported",
		`{{ getHostByName "localhost" }}`:                                                                         "!not supported",
		`{{ repeat 2000000000 "x" }}`:                                                                             "!repeat",
		`{{ if }}`:                                                                                                "!missing value for if",
		"\n[":                                                                                                     "!once rendered",
		"\n---\nkind: Pod":                                                                                        "!a resource needs",
	} {
		in, resources := onCluster(t)
		pkg := operator("p", "Apply resources: [one.yaml]", "Apply resources: [t.yaml]") + "-- p/templates/t.yaml --\napiVersion: v1\nkind: Pod\nmetadata: {name: t}\nsaid: |\n  " + template + "\n"
		notices := strings.Join(in.do(pkg, "").Notices, "")
		if fault, fails := strings.CutPrefix(want, "!"); fails && (!strings.Contains(notices, fault) || !slices.Equal(in.printed, []string{"fail"})) {
			t.Errorf("%s gave %q, and ran %q", template, notices, in.printed)
		} else if !fails && !strings.HasSuffix(*resources, "said: |\n  "+want+"\n") {
			t.Errorf("%s gave %q and %q", template, *resources, notices)
		}
	}
}

func TestKudoPipe(t *testing.T) {
	pkg := operator("p", "Pipe pod: pod.yaml, pipe: [{file: /out/tls.key, kind: Secret, key: privateKey}]", "Apply resources: [user.yaml]") + `-- p/templates/pod.yaml --
spec:
  initContainers: [{name: init, image: busybox, command: [make], volumeMounts: [{name: out, mountPath: /out}]}]
-- p/templates/user.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: "for-{{ .Pipes.privateKey }}"}}
`
	in, _ := onCluster(t)
	in.do(pkg, "")
	in.expectPrinted("generate", "apply x.deploy.main.step.a.privatekey", "apply for-x.deploy.main.step.a.privatekey")
	in.expectItems("pod/for-x.deploy.main.step.a.privatekey secret/x.deploy.main.step.a.privatekey")
}

func TestKudoChildren(t *testing.T) {
	pkg := operator("p", "KudoOperator package: db, parameterFile: db.yaml", "Apply resources: [one.yaml]") +
		"-- p/templates/db.yaml --\nHOSTS: {{ toJson .Params.HOSTS }}\n" + operator("db", "Apply resources: [one.yaml]")
	in, _ := onCluster(t)
	in.do(pkg, "")
	in.expectPrinted("apply x-db", "apply x")
	in.do(pkg, "ENABLED=false")
	in.expectPrinted("apply x")
	in.broken = "apply x-db"
	in.do(pkg, "HOSTS=[c]")
	in.expectItems("instance/x-db:apply service/x service/x-db:apply")
	in.broken = ""
	in.do(pkg, "")
	in.expectPrinted("apply x-db", "apply x")
	in.broken = "apply bye-x-db"
	in.do("", "delete")
	in.do(strings.ReplaceAll(pkg, "bye-{{", "ciao-{{"), "delete")
	in.expectPrinted("apply ciao-x", "apply ciao-x-db", "delete ciao-x-db ciao-x bye-x-db bye-x x x-db")
}

func TestAChildWithANameHasJustThat(t *testing.T) {
	in, _ := onCluster(t)
	in.do(operator("p", "KudoOperator package: db, instanceName: zk")+operator("db", "Apply resources: [one.yaml]"), "")
	in.expectItems("instance/zk service/zk")
}

func TestResourcesGetKudosLabelsAndTheNamespace(t *testing.T) {
	const ours = "heritage: kudo, kudo.dev/instance: x, kudo.dev/operator: p"
	for written, want := range map[string]string{
		"kind: Service, metadata: {name: a, namespace: other, labels: {heritage: helm, on: yes}}, spec: {selector: {}}": "kind: Service, " +
			"metadata: {name: a, namespace: default, labels: {heritage: kudo, on: yes, kudo.dev/instance: x, kudo.dev/operator: p}}, spec: {selector: {}}",
		"kind: StatefulSet, metadata: {name: a, labels: null}, spec: {template: {}, volumeClaimTemplates: [{}]}": "kind: StatefulSet, " +
			"metadata: {name: a, labels: {OURS}}, spec: {template: {metadata: {labels: {OURS}}}, volumeClaimTemplates: [{metadata: {labels: {OURS}}}]}",
		"kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {}}}}": "kind: CronJob, " +
			"metadata: {name: a, labels: {OURS}}, spec: {jobTemplate: {spec: {template: {metadata: {labels: {OURS}}}}}}",
		"kind: Deployment, metadata: {name: a}, spec: {selector: &app {app: a}, template: {<<: {metadata: {labels: *app}}}}": "kind: Deployment, " +
			"metadata: {name: a, labels: {OURS}}, spec: {selector: {app: a}, template: {metadata: {labels: {app: a, OURS}}}}",
		"kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]": "kind: Pod, metadata: {name: a, labels: {OURS}}",
	} {
		in, resources := onCluster(t)
		in.do(operator("p", "Apply resources: [t.yaml]")+"-- p/templates/t.yaml --\n{apiVersion: v1, "+written+"}\n", "")
		if got, want := asJSON(*resources), asJSON("{apiVersion: v1, "+strings.ReplaceAll(want, "OURS", ours)+"}"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestLabellingChangesNoOtherValue(t *testing.T) {
	const data = `
data:
  plain: [yes, "yes", 0644, "0644", 1.10, ~, !!str 5, 2001-01-01, {a: }]
  empty:
  lines: one
    two

    three
  folded: >
    one
    two

      indented
    three
  literal: |2+

      indented
    # no comment

  escaped: "a\tb \n\u00e9\0"
`
	in, resources := onCluster(t)
	in.do(operator("p", "Apply resources: [t.yaml]")+"-- p/templates/t.yaml --\n---\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: a}"+data, "")
	if _, got, _ := strings.Cut(*resources, "\ndata:"); asJSON("data:"+got) != asJSON(data) {
		t.Errorf("got  %s\nwant %s", asJSON("data:"+got), asJSON(data))
	}
}

func TestOfTwoNamesTheLastIsTheItems(t *testing.T) {
	in, _ := onCluster(t)
	in.do(operator("p", "Apply resources: [t.yaml]")+"-- p/templates/t.yaml --\napiVersion: v1\nkind: Pod\nmetadata: {name: a, name: b}\n", "")
	in.expectItems("pod/b")
}

func asJSON(text string) string {
	report := &document.Report{}
	if root := document.ReadOne(model.File{Data: []byte(text)}, report); root != nil && !report.Failed() {
		return root.JSON(report)
	}
	return fmt.Sprint(text, report.Problems())
}

func TestCleanupLeavesWhatHoldsTheResourcesOfOthers(t *testing.T) {
	in, _ := onCluster(t)
	in.do(operator("p", "Apply resources: [shared.yaml, one.yaml]")+`-- p/templates/shared.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
`, "")
	decision := in.do("", "delete")
	in.expectPrinted("apply bye-x", "delete bye-x x", "release team things")
	if !in.gone || !strings.Contains(fmt.Sprint(decision.Notices), "customresourcedefinition.apiextensions.k8s.io/things, namespace/team") {
		t.Errorf("got %+v", decision)
	}
}

func TestKudoProblems(t *testing.T) {
	for task, want := range map[string]string{
		"Applly ":                               `did you mean "Apply"`,
		"Apply resources: [absent.yaml]":        "warning: there is no templates/absent.yaml",
		"Apply resources: [../params.yaml]":     "outside the templates folder",
		"Toggle parameter: ABSENT":              "a parameter that params.yaml declares",
		"Pipe pod: one.yaml, pipe: [{key: it}]": "a pipe needs kind, key",
		"KudoOperator package: .":               "depends on itself",
		"KudoOperator package: zookeeper":       "zookeeper/operator.yaml cannot be read",
	} {
		if _, problems := readPackage(operator("p", task)); !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s gave %s", task, fmt.Sprint(problems))
		}
	}
}

func TestAChangedConfigMapRestartsThePodsThatMountIt(t *testing.T) {
	const templates = `-- p/templates/config.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "{{ .Params.EMPTY }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kudo.dev/skip-hash-calculation: ""}}, stringData: {a: "{{ .Params.ENABLED }}"}}
-- p/templates/web.yaml --
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {volumes: [{configMap: {name: c}}, {secret: {secretName: s}}]}}}}
`
	for _, tasks := range [][]string{{"Apply resources: [web.yaml, config.yaml]"}, {"Apply resources: [config.yaml]", "Apply resources: [web.yaml]"}} {
		in, resources := onCluster(t)
		pkg := strings.Replace(operator("p", tasks...), "  cleanup:", "  web: {phases: [{name: main, steps: [{name: s, tasks: [web]}]}]}\n  cleanup:", 1)
		pkg = strings.Replace(pkg, "{name: bye, kind", "{name: web, kind: Apply, spec: {resources: [web.yaml]}}, {name: bye, kind", 1) + templates
		hashAfter := func(words string) string {
			in.do(pkg, words)
			_, hash, _ := strings.Cut(*resources, "dependencies-hash")
			hash, _, _ = strings.Cut(hash, "}")
			return hash
		}
		first, skipped, changed := hashAfter(""), hashAfter("ENABLED=false"), hashAfter("EMPTY=full")
		pkg = ""
		if alone := hashAfter("run:web"); first == "" || skipped != first || changed == first || alone != changed {
			t.Errorf("%q: the hashes are %q", tasks, []string{first, skipped, changed, alone})
		}
	}
}

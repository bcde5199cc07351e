package tester

import (
	"strings"
	"testing"
)

const site = `
- hosts: all
  gather_facts: false
  tasks:
  - {name: Read app.conf (old), command: cat app.conf, register: old}
  - {name: Write, copy: {content: "{{ old.stdout }}!", dest: /etc/app, force: true}, when: not (dry | default(false))}
  - {name: Restart, shell: "restart {{ item }}", loop: "{{ units | default([]) }}"}
`

const shop = `
kind: Package
metadata: {name: shop}
spec:
  version: "1"
  parameters: [{name: size, type: integer, default: 1}]
  items:
  - {name: db, apply: up, delete: down}
  plans:
    backup: {phases: [{name: copy, steps: [{name: dump, template: dump}]}]}
  templates:
  - name: up
    container: {command: [up, "{{instance.name}}", "{{workflow.parameters.size}}"]}
    outputs: {parameters: [{name: url, valueFrom: {path: url}}]}
  - {name: down, container: {command: [down, "{{items.db.outputs.parameters.url}}"]}}
  - {name: dump, container: {command: [dump, "{{items.db.outputs.parameters.url}}"]}}
`

// expectTold checks a part of what each test file is told. An empty part means that it passes.
func expectTold(t *testing.T, common string, cases map[string]string) {
	t.Helper()
	for fields, want := range cases {
		told, _ := outcome(oneCase(strings.ReplaceAll(fields, "\n\t\t", "")) + common)
		if !strings.Contains(told, want) || want == "" && told != "" {
			t.Errorf("%s\nwant: %s\ngot: %s", fields, want, told)
		}
	}
}

func TestAPlaybook(t *testing.T) {
	const reads, succeeds = "{template: command, result: {stdout: v1}}", "expect: {phase: Succeeded}"
	expectTold(t, "playbook: site.yml\ninventory: hosts\n", map[string]string{
		`mocks: [` + reads + `, {step: Write}], expect: {phase: Succeeded, order: [Read app.conf (old), Write],
		 steps: [{step: Write, count: 2, args: {content: v1!, force: true}}]}`: "",
		`parameters: {dry: true, units: [a, b]}, mocks: [` + reads + `, {step: Restart.item}],
		 expect: {phase: Succeeded, steps: [{step: Write, phase: Skipped}, {template: shell, item: b, count: 2, args: {cmd: restart b}}]}`: "",
		`mocks: [{item: h2, exitCode: 3}, ` + reads + `, {step: Write}], expect: {phase: Failed, steps: [{item: h2, exitCode: 3}, {step: Write, count: 1}]}`:    "",
		`mocks: [{template: command, result: {unreachable: true}}], expect: {phase: Failed, steps: [{item: h1, reason: Unreachable}, {step: Write, count: 0}]}`: "",
		`mocks: [{template: command, result: {failed: true, msg: full}}], expect: {phase: Failed, steps: [{item: h1, message: full}]}`:                          "",
		`parameters: {dry: false}, mocks: [` + reads + `], ` + succeeds:                                                                                         "Write(h1) has no mock",
		`mocks: [{template: command, result: v1}], ` + succeeds:                                                                                                 "its result is a map",
		`entrypoint: main, ` + succeeds: "entrypoint does not go with the test of a playbook",
	})
	expectTold(t, "playbook: site.yml\ninventory: absent\n", map[string]string{succeeds: "the playbook does not compile"})
}

func TestAPackage(t *testing.T) {
	const succeeds = "expect: {phase: Succeeded}"
	expectTold(t, "package: shop.yaml\nmocks: [{template: up, outputs: {url: db.local}}]\n", map[string]string{
		`parameters: {size: 3}, expect: {phase: Succeeded, steps: [{step: db, command: up test 3}]}`:                            "",
		`plan: backup, mocks: [{step: dump}], expect: {phase: Succeeded, steps: [{step: copy.dump, command: dump db.local}]}`:   "",
		`plan: cleanup, mocks: [{step: db, exitCode: 1}], expect: {phase: Failed, steps: [{step: db, command: down db.local}]}`: "",
		`plan: restore, ` + succeeds:             `no plan "restore"; it has backup, cleanup, deploy`,
		`parameters: {size: large}, ` + succeeds: "must be a whole number",
	})
	expectTold(t, "package: shop.yaml\nmocks: [{template: up, exitCode: 1}]\n", map[string]string{
		`plan: backup, expect: {phase: Failed}`: "in the deploy before this plan, which has only the file's mocks: the run's phase differs",
	})
}

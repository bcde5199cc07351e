package ansible_test

import (
	"fmt"
	"strings"
	"testing"
)

const ciphertext = "$ANSIBLE_VAULT;1.1;AES256\n3132616264636465\n"

func TestVaultedFilesAreRefusedBeforeAnythingRuns(t *testing.T) {
	const task, hosts = "- hosts: web\n  tasks:\n  - ", "-- hosts --\n[web]\nh1\n"
	for file, text := range map[string]string{
		"files/key":       task + "copy: {src: key, dest: d}",
		"files/tls/key":   task + "copy: {src: tls, dest: d}",
		"templates/t":     task + "template: {src: t, dest: d}",
		"templates/inner": task + "template: {src: t, dest: d}\n-- templates/t --\n{% include 'inner' %}",
		"files/looked":    task + `debug: {msg: "{{ lookup('file', 'looked') }}"}`,
		"templates/up":    task + `debug: {msg: "{{ lookup('template', 'up') }}"}`,
		"more.yml":        task + "include_tasks: more.yml",
		"tasks/el.yml":    task + "include_tasks: '{{ os }}.yml'",
		"group_vars/web":  task + "debug:",
		"hosts":           task + "debug:",
	} {
		if file != "hosts" {
			text += "\n" + hosts
		}
		program, problems := compileSite(text + "\n-- " + file + " --\n" + ciphertext)
		if program != nil || !strings.Contains(fmt.Sprint(problems), file+" is encrypted") {
			t.Errorf("%s gives %v", file, problems)
		}
	}
}

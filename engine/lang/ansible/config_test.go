package ansible_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stile-workflows/stile/engine/lang/ansible"
	"github.com/stile-workflows/stile/engine/model"
)

func TestConfigGivesDefaults(t *testing.T) {
	files := filesOf(txtar.Parse([]byte(`
-- site.yml --
- {hosts: h1, roles: [a], tasks: [{command: skipped, tags: slow}]}
- {hosts: h2, remote_user: own, become: false, tasks: [{command: b}]}
-- home/shared/a/tasks/main.yml --
- command: a
-- home/.ansible.cfg --
[defaults]
inventory = ../hosts
remote_user: ops ; a comment
remote_port = 2222
private_key_file = ~/key
roles_path = none:shared
gathering = explicit
forks = 2
force_handlers = False
nocows = 1
[privilege_escalation]
become = True
[ssh_connection]
ssh_args = -C -o ControlPersist=60s -o UserKnownHostsFile=/dev/null
[tags]
skip = slow
[galaxy_server.own]
token = hush
`)))
	gathered, problems := ansible.Gather(files, "site.yml", ansible.Options{Env: map[string]string{"HOME": "/home"}})
	if gathered == nil || strings.Contains(fmt.Sprintf("%s", gathered.Files[0].Data), "hush") {
		t.Fatal(gathered, problems)
	}
	program, problems := gathered.Compile()
	if program == nil || program.Parallelism != 2 {
		t.Fatal(program, problems)
	}
	var got []string
	for _, task := range (rollout{}).drive(t, &model.State{Submission: model.Submission{Name: "run", Program: program}}) {
		m := task.Action.Module
		got = append(got, fmt.Sprint(m.Connection.User, ":", m.Connection.Port, m.Connection.KeyFile, ">", m.BecomeUser))
	}
	if want := "[ops:2222/home/key>root own:2222/home/key>]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestConfigIsRefusedWhereItWouldChangeAResult(t *testing.T) {
	if program, problems := compileSite("- hosts: web\n-- ansible.cfg --\n[defaults]\nhash_behaviour=merge\n"); program != nil || !strings.Contains(fmt.Sprint(problems), "hash_behaviour = merge") {
		t.Errorf("got %v", problems)
	}
	state := siteState(t, "[{hosts: localhost}, {hosts: h1}]\n-- ansible.cfg --\n[ssh_connection]\nssh_args = -o ProxyJump=bastion\n")
	if started := (rollout{}).drive(t, state); len(started) != 1 || !strings.Contains(state.Status().Message, "ssh_args in ansible.cfg") {
		t.Errorf("%d tasks ran, and the run ended as %v", len(started), state.Status().Verdict)
	}
}

func TestARolesArgumentsAreChecked(t *testing.T) {
	for given, want := range map[string]string{
		"port: '80', mode: yes, users: [{name: a}]": "",
		"port: 80, users: []":                       "",
		"mode: fast":                                "port is required",
		"port: eighty":                              "port must be of the type int",
		"port: 80, mode: slow":                      "mode must be one of",
		"port: 80, users: [{nmae: a}]":              "users has no option nmae; users.name is required",
	} {
		state := siteState(t, "- {hosts: h1, gather_facts: false, roles: [{role: a, vars: {"+given+`}}]}
-- roles/a/tasks/main.yml --
- command: a
-- roles/a/meta/argument_specs.yml --
argument_specs:
  main:
    options:
      port: {type: int, required: true, description: "as {{ this }}"}
      mode: {choices: [fast, "yes"]}
      users: {type: list, elements: dict, options: {name: {required: true}}}
`)
		if started := (rollout{}).drive(t, state); (len(started) == 1) != (want == "") || !strings.Contains(state.Status().Message, want) {
			t.Errorf("%s: %d tasks ran, and the run ended as %v", given, len(started), state.Status().Verdict)
		}
	}
}

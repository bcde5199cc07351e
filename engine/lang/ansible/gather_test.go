package ansible_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stile-workflows/stile/engine/lang/ansible"
	"github.com/stile-workflows/stile/engine/model"
)

// gather fails the test unless what is gathered compiles as the files themselves do.
func gather(t *testing.T, files fs.FS, inventory string) *ansible.Gathered {
	t.Helper()
	options := ansible.Options{Inventories: []string{inventory}}
	gathered, problems := ansible.Gather(files, "site.yml", options)
	if gathered == nil {
		t.Fatal(problems)
	}
	want, wantProblems := ansible.Compile(files, "site.yml", options)
	got, gotProblems := gathered.Compile()
	if diff := cmp.Diff(want, got) + cmp.Diff(wantProblems, gotProblems); diff != "" {
		t.Errorf("-from the files +from what was gathered:\n%s", diff)
	}
	return gathered
}

func TestAGatheredPlaybookCompilesTheSame(t *testing.T) {
	forEachCase(t, func(t *testing.T, files fs.FS) { gather(t, files, "inventory") })
}

// Otherwise a repeat of stile play with no --forks would not fit the key that an earlier release stored.
func TestGatheringWritesTheDefaultForksOut(t *testing.T) {
	gathered := gather(t, filesOf(txtar.Parse([]byte("-- site.yml --\n- hosts: web\n"))), "hosts")
	if got := gathered.Options.Forks; got != 5 {
		t.Errorf("got %d forks, want 5", got)
	}
}

func TestGatheringLeavesWhatIsNotUsed(t *testing.T) {
	gathered := gather(t, filesOf(txtar.Parse([]byte(`-- site.yml --
- hosts: web
  roles: [bare]
  tasks:
    - copy: {src: "{{ inventory_hostname }}.pem", dest: /etc/cert}
    - include_tasks: "{{ inventory_hostname }}.yml"
-- h1.pem --
-----BEGIN CERTIFICATE-----
-- own.pem --
-----BEGIN PRIVATE KEY-----
-- h1.yml --
- command: "true"
-- passwords.yml --
root: swordfish
-- roles/bare/README --
-- roles/other/tasks/main.yml --
-- .env --
`))), "hosts")
	var names []string
	for _, file := range gathered.Files {
		names = append(names, file.Name)
	}
	if diff := cmp.Diff([]string{"/h1.pem", "/h1.yml", "/hosts", "/site.yml"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestARunCarriesOnlyTheEnvironmentThatItNames(t *testing.T) {
	files := filesOf(txtar.Parse([]byte(`-- site.yml --
- hosts: "{{ lookup('env', 'HOST') }}"
  gather_facts: "{{ lookup('env', 'UNSET', default=false) }}"
  tasks:
    # - command: "{{ lookup('env', 'OTHER') }}"
    - command: "{{ lookup('template', 't.j2') | trim }} {{ ini }} [{{ lookup('env', 'UNSET') }}] [{{ lookup('env', 'EMPTY', default='x') }}]"
      when: lookup("ansible.builtin.env", "A") == "a"
    - command: "{{ lookup('env', 'A', 'OTH' ~ 'ER') }}"
-- t.j2 --
{{ query('env', 'B', 'C') | join }}
-- hosts --
h1 ini='{{ lookup("env", "D") }}'
`)))
	env := map[string]string{"HOST": "h1", "A": "a", "B": "b", "C": "{{ c }}", "D": "d", "EMPTY": "", "OTHER": "secret"}
	gathered, problems := ansible.Gather(files, "site.yml", ansible.Options{Inventories: []string{"hosts"}, Env: env})
	if gathered == nil {
		t.Fatal(problems)
	}
	delete(env, "OTHER")
	if diff := cmp.Diff(env, gathered.Options.Env); diff != "" {
		t.Error(diff)
	}
	program, _ := gathered.Compile()
	state := &model.State{Submission: model.Submission{Name: "run", Program: program}}
	if diff := cmp.Diff([]string{"b{{ c }} d [] []"}, commandsOf(rollout{reloads: true}.drive(t, state))); diff != "" {
		t.Error(diff)
	}
	if message := state.Status().Message; !strings.Contains(message, `does not carry the environment variable "OTHER"`) {
		t.Errorf("it ended with %q", message)
	}
}

func BenchmarkComputedNames(b *testing.B) {
	text := "-- hosts --\n[web]\nh[1:5000] kind=a\n-- files/a --\n-- site.yml --\n- hosts: web\n  tasks:\n"
	for i := range 20 {
		for _, name := range []string{"inventory_hostname", "kind", "ansible_os_family"} {
			text += fmt.Sprintf("    - copy: {src: '{{ %s }}-%d.conf', dest: /etc}\n", name, i)
		}
	}
	dir := b.TempDir()
	if err := os.CopyFS(dir, filesOf(txtar.Parse([]byte(text)))); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if program, problems := ansible.Compile(os.DirFS(dir), "site.yml", ansible.Options{Inventories: []string{"hosts"}}); program == nil {
			b.Fatal(problems)
		}
	}
}

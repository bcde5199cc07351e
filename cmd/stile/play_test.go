package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/view"
)

const fourHosts = "[web]\nh[1:4] ansible_connection=local\n"

func (p place) latest() *view.Run {
	var run view.Run
	p.must(json.Unmarshal([]byte(p.run(0, "get", "@latest", "-o", "json")), &run))
	return &run
}

// said is what the debug tasks of a run printed, in order.
func (p place) said(run *view.Run) (text string) {
	isDebug := map[string]bool{}
	for _, n := range run.Status.Nodes {
		isDebug[n.Name] = n.TemplateName == "debug"
	}
	for line := range strings.Lines(p.run(0, "logs", "@latest", "-o", "json")) {
		var chunk struct{ Node, Text string }
		p.must(json.Unmarshal([]byte(line), &chunk))
		if isDebug[chunk.Node] {
			text += chunk.Text
		}
	}
	return text
}

// TestPlaybooksAgreeWithAnsible holds each case to what ansible-core 2.20.3 made of it: the exit status and the recap
// in want.json, what commands wrote in want.trace, and what debug printed in want.said. A case's comment has further flags.
func TestPlaybooksAgreeWithAnsible(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../testdata/playbooks/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p := newPlace(t)
			archive, err := txtar.ParseFile(path)
			p.must(err)
			p.must(txtar.Write(archive, p.dir))
			var want struct {
				Status int
				Recap  map[string]model.Recap
			}
			data, err := os.ReadFile(filepath.Join(p.dir, "want.json"))
			p.must(err)
			p.must(json.Unmarshal(data, &want))

			args := []string{"play", "site.yml", "-i", "inventory", "-f", "1", "-e", "trace=" + filepath.Join(p.dir, "trace")}
			p.run(want.Status, append(args, strings.Fields(string(archive.Comment))...)...)
			run := p.latest()
			if diff := cmp.Diff(want.Recap, run.Status.Recap); diff != "" {
				t.Errorf("recap (-want +got):\n%s", diff)
			}
			for _, file := range archive.Files {
				switch file.Name {
				case "want.trace":
					p.expectFile("trace", string(file.Data))
				case "want.said":
					if diff := cmp.Diff(string(file.Data), p.said(run)); diff != "" {
						t.Errorf("debug printed (-want +got):\n%s", diff)
					}
				}
			}
		})
	}
}

func TestRolloutKilledInItsSecondBatchContinues(t *testing.T) {
	p := newPlace(t)
	p.write("hosts", fourHosts)
	p.write("version.j2", "{{ drained.stdout }}\n")
	p.write("site.yml", `
- hosts: web
  gather_facts: false
  serial: [1, 2]
  tasks:
    - shell: echo {{ inventory_hostname }} drain | tee -a trace
      register: drained
      notify: enable
    - shell: |
        echo {{ inventory_hostname }} install {{ item }} >> trace
        if [ {{ inventory_hostname }}{{ item }} = h3b ] && mkdir hung; then exec 3> leash; echo >&3; sleep 600; fi
      loop: [a, b]
    - template: {src: version.j2, dest: "{{ inventory_hostname }}.version"}
  handlers:
    - {name: enable, shell: "echo {{ inventory_hostname }} enable >> trace"}
`)
	leash := p.newLeash()
	run := p.start("play", "site.yml", "-i", "hosts", "-f", "1")
	leash.awaitHeld()
	run.kill()
	leash.awaitDropped()
	for _, name := range []string{"hosts", "site.yml", "version.j2"} {
		p.must(os.Remove(filepath.Join(p.dir, name)))
	}

	p.run(0, "continue", "@latest")
	p.expectFile("trace", "h1 drain\nh1 install a\nh1 install b\nh1 enable\n"+
		"h2 drain\nh3 drain\nh2 install a\nh2 install b\nh3 install a\nh3 install b\n"+
		"h3 install b\nh2 enable\nh3 enable\n"+
		"h4 drain\nh4 install a\nh4 install b\nh4 enable\n")
	p.expectFile("h3.version", "h3 drain\n")
	if got := p.latest().Status.Recap["h3"]; got != (model.Recap{OK: 4, Changed: 4}) {
		t.Errorf("the recap of h3 is %+v", got)
	}
}

func TestCanaryExample(t *testing.T) {
	p := newPlace(t)
	example, err := filepath.Abs(examplesDir + "/playbook")
	p.must(err)
	args := []string{"play", example + "/site.yml", "-i", example + "/inventory.yml"}
	expectText(t, p.run(0, args...), "web5 serves 1.4.0")
	expectText(t, p.run(1, append(args, "-e", "broken=web2")...), "web2 failed at 'Stop the rollout'")

	run := p.latest()
	if _, tried := run.Status.Recap["web4"]; tried {
		t.Error("the rollout went on after a host failed")
	}
	var folders []string
	for _, n := range run.Status.Nodes {
		var result struct{ Stdout string }
		if strings.HasPrefix(n.DisplayName, "Make a scratch folder(") {
			p.must(json.Unmarshal([]byte(*n.Outputs.Result), &result))
			folders = append(folders, result.Stdout)
		}
	}
	if len(folders) != 3 || slices.ContainsFunc(folders, func(dir string) bool { _, err := os.Stat(dir); return !errors.Is(err, fs.ErrNotExist) }) {
		t.Errorf("three scratch folders should have been made and removed: %q", folders)
	}
}

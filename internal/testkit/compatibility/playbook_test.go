package compatibility_test

import (
	"regexp"
	"testing/fstest"

	"github.com/stile-workflows/stile/engine/lang/ansible"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
)

// The stand-in fails "fail-on-h2 h2", in every try.
const site = `
- hosts: all
  connection: local
  gather_facts: false
  serial: 1
  tasks:
  - set_fact: {mark: "{{ inventory_hostname | upper }}"}
  - command: "build {{ mark }}"
  - command: "fail-on-h2 {{ inventory_hostname }} {{ mark }}"
`

var command = regexp.MustCompile(`(build|fail-on-h2)[ \w]+`)

// fillPlaybook leaves a playbook that has failed twice.
func (h *home) fillPlaybook() {
	files := fstest.MapFS{"site.yml": {Data: []byte(site)}}
	program, problems := ansible.Compile(files, "site.yml", ansible.Options{Inventories: []string{"h1,h2"}})
	if program == nil {
		h.Fatal(problems)
	}
	_, err := h.service.Launch(h.Context(), runs.Launch{Program: program, Name: "site"})
	check(h.T, err)
	_, err = h.service.Retry(h.Context(), "site", runs.RetryRequest{})
	check(h.T, err)
}

func (h *home) carryOnPlaybook() {
	_, err := h.service.Retry(h.Context(), "site", runs.RetryRequest{})
	check(h.T, err)
	h.expectPerformed("fail-on-h2 h2 H2")
	if tries := h.expectRun("site", model.Failed, 5).Tries(); tries != 3 {
		h.Errorf("the playbook has %d tries, want 3", tries)
	}
}

package stack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/internal/model"
)

// module refuses what a runner lacks: sudo, an SSH agent, and a user with keys.
func (c *checker) module(task *model.Task) {
	m := task.Action.Module
	switch to := m.Connection; {
	case to.Local && m.BecomeUser != "":
		c.refuse("become on a runner", "a local task cannot use become on AWS, since a runner has no sudo; remove it, or reach the host over SSH")
	case to.Local || c.early && to.Address == "":
	case to.Secret == "":
		c.refuse("a host with no key", "a runner has no SSH keys of its own; set stile_ssh_secret to a secret with the keys %s and %s", model.SecretPrivateKey, model.SecretKnownHosts)
	case to.User == "":
		c.refuse("a host with no user", "a runner has no user that a host would know; set ansible_user")
	}
	if c.known(m.Connection.Runner) {
		c.runner(task)
	}
}

// hidden stands for a value that only a run can know.
const hidden = "{{}}"

// reviewHosts judges the hosts that plays name outright, by what the inventory and the extra variables settle.
// It names only the first host that has each fault.
func (s *Settings) reviewHosts(program *model.Program) []Finding {
	var findings []Finding
	playbook, c := program.Playbook, checker{Settings: s, early: true}
	played, variables := playedHosts(program), newHostVariables(playbook)
	for _, host := range playbook.Hosts {
		if host.Excluded || !played[host.Name] {
			continue
		}
		before := len(c.findings)
		c.task(&model.Task{Action: model.Action{Module: &model.Module{Connection: variables.connection(host)}}})
		for _, finding := range c.findings[before:] {
			finding.Where = fmt.Sprintf("host %q", host.Name)
			findings = append(findings, finding)
		}
	}
	return findings
}

// playedHosts are those of each play that has a task for a runner, and whose pattern is a list of names.
func playedHosts(program *model.Program) map[string]bool {
	played, members := map[string]bool{}, map[string][]string{}
	for _, group := range program.Playbook.Groups {
		members[group.Name] = group.Hosts
	}
	for key, part := range program.Playbook.Parts {
		var keywords struct{ Hosts string }
		if part.Kind != model.PartPlay || json.Unmarshal([]byte(part.Keywords), &keywords) != nil ||
			strings.ContainsAny(keywords.Hosts, "!&{") || !needsRunner(program, key, map[string]bool{}) {
			continue
		}
		for name := range strings.SplitSeq(keywords.Hosts, ",") {
			played[name] = true
			for _, host := range members[name] {
				played[host] = true
			}
		}
	}
	return played
}

func needsRunner(program *model.Program, key string, seen map[string]bool) bool {
	template := program.Templates[key]
	if template == nil || seen[key] {
		return false
	}
	if seen[key] = true; template.Group != nil {
		return slices.ContainsFunc(slices.Concat(template.Group.Stages...), func(call model.Call) bool { return needsRunner(program, call.Template, seen) })
	}
	module := template.Action.Module
	return module != nil && (model.ModuleArguments[module.Name] != nil || module.Name == "template")
}

// hostVariables reads the variables that say how to reach a host.
type hostVariables struct {
	playbook *model.Playbook
	// elsewhere is all the text outside the inventory and the extra variables, any of which may set one.
	elsewhere string
	mentioned map[string]bool
	layers    map[int]map[string]json.RawMessage
}

func newHostVariables(playbook *model.Playbook) *hostVariables {
	var text strings.Builder
	layers := map[int]bool{}
	for _, part := range playbook.Parts {
		text.WriteString(part.Keywords + part.Args)
		for _, index := range slices.Concat(part.Defaults, part.Vars, part.Params) {
			layers[index] = true
		}
	}
	for index := range layers {
		text.WriteString(playbook.Layers[index])
	}
	return &hostVariables{playbook, text.String(), map[string]bool{}, map[int]map[string]json.RawMessage{}}
}

func (v *hostVariables) connection(host model.InventoryHost) model.Connection {
	if v.mentions("delegate_to") {
		return model.Connection{Runner: hidden}
	}
	c := model.Connection{Runner: v.read(host, "stile_runner"), Secret: v.read(host, "stile_ssh_secret"), Address: host.Name}
	c.User = cmp.Or(v.read(host, "ansible_ssh_user"), v.read(host, "ansible_user"), v.read(host, "remote_user"))
	kind := cmp.Or(v.read(host, "ansible_connection"), v.read(host, "connection"))
	c.Local = strings.HasSuffix(kind, "local") || strings.Contains(kind, "{")
	return c
}

func (v *hostVariables) mentions(name string) bool {
	if _, looked := v.mentioned[name]; !looked {
		v.mentioned[name] = strings.Contains(v.elsewhere, `"`+name+`"`)
	}
	return v.mentioned[name]
}

// read returns a variable's text, "" if nothing sets it, or hidden.
func (v *hostVariables) read(host model.InventoryHost, name string) (text string) {
	if v.mentions(name) {
		return hidden
	}
	for _, index := range slices.Backward(slices.Concat(host.Vars, v.playbook.Given)) {
		layer, parsed := v.layers[index]
		if !parsed && json.Unmarshal([]byte(v.playbook.Layers[index]), &layer) != nil {
			layer = nil // It has a number as a key.
		}
		v.layers[index] = layer
		value, set := layer[name]
		switch {
		case layer == nil && strings.Contains(v.playbook.Layers[index], name),
			set && (json.Unmarshal(value, &text) != nil || strings.Contains(text, "{")):
			return hidden
		case set:
			return text
		}
	}
	return ""
}

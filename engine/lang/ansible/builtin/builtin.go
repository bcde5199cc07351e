// Package builtin is the table of the modules that a playbook's tasks can name.
//
// It is not promised to other modules: use package engine.
package builtin

import (
	"slices"
	"strings"
)

// Module is one of Ansible's.
type Module struct {
	Name string
	// Arguments are those that it accepts, aliases included. Nil is any.
	Arguments []string
	// Required lists sets of arguments, with spaces between them. Exactly one of each set must be given.
	Required []string
	// FreeForm is the argument that its bare text is, if it may have any.
	FreeForm string
	// Folder is where its src is looked for, if that is a file that the playbook carries.
	Folder string

	// OnHost is the module that an executor runs for it. It is empty for one that touches no host.
	OnHost string
	// Command says that it reports rc, stdout and stderr, and ReadOnly that it changes nothing on its host.
	Command, ReadOnly bool
	// Unlisted keeps it out of the advice for a task whose module is unknown.
	Unlisted bool
}

// Modules has them all.
var Modules = []Module{
	{
		Name: "command", OnHost: "command", Command: true, FreeForm: "cmd", Required: []string{"cmd argv"},
		Arguments: strings.Fields("argv chdir cmd creates expand_argument_vars removes stdin stdin_add_newline strip_empty_ends"),
	},
	{
		Name: "shell", OnHost: "shell", Command: true, FreeForm: "cmd", Required: []string{"cmd"},
		Arguments: strings.Fields("chdir cmd creates executable removes stdin stdin_add_newline strip_empty_ends"),
	},
	{
		Name: "copy", OnHost: "copy", Folder: "files", Required: []string{"src content", "dest"},
		Arguments: strings.Fields("backup content dest directory_mode follow force group mode owner remote_src src validate"),
	},
	{
		Name: "template", OnHost: "copy", Folder: "templates", Required: []string{"src", "dest"},
		Arguments: strings.Fields("backup dest directory_mode follow force group mode owner src validate trim_blocks lstrip_blocks"),
	},
	{
		Name: "file", OnHost: "file", Required: []string{"path dest name"},
		Arguments: strings.Fields("access_time dest follow force group mode modification_time name owner path recurse src state"),
	},
	{
		Name: "stat", OnHost: "stat", ReadOnly: true, Required: []string{"path dest name"},
		Arguments: strings.Fields("checksum checksum_algo checksum_algorithm dest follow get_attributes get_checksum get_mime name path"),
	},
	{Name: "setup", OnHost: "setup", ReadOnly: true, Unlisted: true, Arguments: strings.Fields("filter gather_subset gather_timeout")},
	{Name: "debug", Arguments: strings.Fields("msg var verbosity")},
	{Name: "set_fact"},
	{Name: "assert", Required: []string{"that"}, Arguments: strings.Fields("that fail_msg msg success_msg quiet")},
	{Name: "fail", Arguments: []string{"msg"}},
	{Name: "include_tasks", Unlisted: true, FreeForm: "file", Required: []string{"file"}, Arguments: []string{"file", "apply"}},
	{Name: "import_tasks", Unlisted: true, FreeForm: "file", Required: []string{"file"}, Arguments: []string{"file"}},
}

// Named returns the module of a short or a full name. Its Name is empty if there is none.
func Named(name string) Module {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
	if i := slices.IndexFunc(Modules, func(m Module) bool { return m.Name == name }); i >= 0 {
		return Modules[i]
	}
	return Module{}
}

// Listed names the modules to advise.
func Listed() (names []string) {
	for _, m := range Modules {
		if !m.Unlisted {
			names = append(names, m.Name)
		}
	}
	return names
}

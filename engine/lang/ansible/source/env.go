package source

import (
	"regexp"
	"strings"
)

var (
	// envLookup has the names in quotes with which the arguments of such a lookup start.
	envLookup = regexp.MustCompile(`\b(?:lookup|query|q)\(\s*['"](?:ansible\.builtin\.)?env['"]((?:\s*,\s*['"][^'"]+['"])+)`)
	quoted    = regexp.MustCompile(`['"]([^'"]+)['"]`)
)

// CaptureEnv has the run carry the environment variables that a text looks up by name.
func (r *Reader) CaptureEnv(text string) {
	for _, lookup := range envLookup.FindAllStringSubmatch(text, -1) {
		for _, name := range quoted.FindAllStringSubmatch(lookup[1], -1) {
			if name[1] == "STILE_TOKEN" || strings.HasPrefix(name[1], "STILE_SECRET_") {
				r.Errorf(nil, "lookup('env') may not read %s, which is stile's own; give the value another name", name[1])
			}
			if r.Playbook.Env == nil {
				r.Playbook.Env = map[string]*string{}
			}
			r.Playbook.Env[name[1]] = nil
			if value, set := r.Env[name[1]]; set {
				r.Playbook.Env[name[1]] = &value
			}
		}
	}
}

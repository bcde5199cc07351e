package ansible

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/ansible/jinja"
	"github.com/stile-workflows/stile/engine/lang/ansible/play"
	"github.com/stile-workflows/stile/engine/lang/ansible/source"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// config is what ansible.cfg says, besides the defaults of Options.
type config struct {
	// keywords are those of every play that does not set them itself.
	keywords  *jinja.Dict
	rolesPath []string
	// explicitFacts makes gather_facts false by default.
	explicitFacts bool
	// env has the variables that led to the file and to its paths.
	env []string
}

// keywordOfSetting has the settings that are the default of a keyword.
var keywordOfSetting = map[string]string{
	"defaults.remote_user": "remote_user", "defaults.remote_port": "port", "defaults.transport": "connection",
	"defaults.any_errors_fatal": "any_errors_fatal", "defaults.no_log": "no_log", "defaults.ansible_managed": play.Managed,
	"privilege_escalation.become": "become", "privilege_escalation.become_user": "become_user",
	"privilege_escalation.become_method": "become_method",
}

// fixedSettings has the settings that change a result and that stile lacks, each with the values that change nothing.
var fixedSettings = map[string]*regexp.Regexp{
	"defaults.force_handlers":           isOff,
	"defaults.private_role_vars":        isOff,
	"defaults.hash_behaviour":           regexp.MustCompile(`^replace$`),
	"defaults.strategy":                 regexp.MustCompile(`linear$`),
	"defaults.executable":               regexp.MustCompile(`^/bin/sh$`),
	"defaults.task_timeout":             regexp.MustCompile(`^0$`),
	"privilege_escalation.become_exe":   regexp.MustCompile(`^(/usr/bin/)?sudo$`),
	"privilege_escalation.become_flags": regexp.MustCompile(`^['"]?(-[HSn]+ *)*['"]?$`),
}

var (
	isOff       = regexp.MustCompile(`(?i)^(false|f|no|n|off|0)$`)
	sectionLine = regexp.MustCompile(`^\s*\[(.+?)\]`)
	settingLine = regexp.MustCompile(`^\s*(\w+)\s*[=:]\s*([^;\s].*?)(?:\s+;.*)?\s*$`)
	// rerouting matches the options of ssh that lead to another host or user.
	rerouting = regexp.MustCompile(`(^|[\s'"])(-[FJlp]|(-o)?(?i:ProxyJump|ProxyCommand|HostName|User|Port)[= ])`)
)

// findConfig looks where Ansible does. Like it, it does not trust a folder that anyone can write to.
func (c *compiler) findConfig(files fs.FS) string {
	if named := c.Env["ANSIBLE_CONFIG"]; named != "" {
		named = c.configPath(c.Abs("."), named)
		for _, file := range []string{named, path.Join(named, "ansible.cfg")} {
			if c.IsFile(file) {
				c.config.env = append(c.config.env, "ANSIBLE_CONFIG")
				return file
			}
		}
	}
	if info, err := fs.Stat(files, path.Join(".", c.Abs("."))); err == nil && info.Mode()&0o002 == 0 && c.IsFile(c.Abs("ansible.cfg")) {
		return c.Abs("ansible.cfg")
	}
	if home := c.Env["HOME"]; home != "" && c.IsFile(path.Join(home, ".ansible.cfg")) {
		return c.configPath("/", "~/.ansible.cfg")
	}
	if system := "/etc/ansible/ansible.cfg"; c.IsFile(system) {
		return system
	}
	return ""
}

func (c *compiler) configPath(dir, name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		c.config.env = append(c.config.env, "HOME")
		return path.Join("/", c.Env["HOME"], rest)
	}
	return source.Join(dir, name)
}

// readConfig applies the settings that change a result, or refuses them.
func (c *compiler) readConfig(files fs.FS) {
	c.config.keywords = jinja.NewDict()
	file := c.findConfig(files)
	if file == "" {
		return
	}
	read, _ := c.Read(file, nil)
	settings, section := map[string]string{}, ""
	for line := range strings.SplitSeq(string(read.Data), "\n") {
		if header := sectionLine.FindStringSubmatch(line); header != nil {
			section = header[1]
		} else if pair := settingLine.FindStringSubmatch(line); pair != nil {
			settings[section+"."+strings.ToLower(pair[1])] = pair[2]
		}
	}
	var used []byte // The rest may hold tokens, and is not sent to a server.
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if c.applySetting(name, settings[name], file) {
			section, key, _ := strings.Cut(name, ".")
			used = append(used, "["+section+"]\n"+key+" = "+settings[name]+"\n"...)
		}
	}
	c.Used.Files[file] = used
}

// applySetting reports whether the setting has any effect.
func (c *compiler) applySetting(name, value, file string) bool {
	dir, options := path.Dir(file), &c.options
	list := func(separator string) []string { return strings.Split(strings.ReplaceAll(value, " ", ""), separator) }
	switch keyword, harmless := keywordOfSetting[name], fixedSettings[name]; {
	case harmless != nil && !harmless.MatchString(value):
		_, key, _ := strings.Cut(name, ".")
		c.Refuse(document.Top(model.File{Name: c.Shown(file)}), key+" = "+value, "remove it, or name another file with ANSIBLE_CONFIG")
	case keyword != "" && value != "smart":
		c.config.keywords.Set(keyword, value)
	case name == "defaults.private_key_file":
		c.config.keywords.Set(play.KeyFile, c.configPath(dir, value))
	case strings.HasPrefix(name, "ssh_connection.ssh_") && strings.HasSuffix(name, "_args") && rerouting.MatchString(value):
		c.config.keywords.Set(play.Rerouted, strings.TrimPrefix(name, "ssh_connection."))
	case name == "defaults.gathering":
		c.config.explicitFacts = value == "explicit"
	case name == "defaults.forks":
		forks, _ := strconv.Atoi(value)
		options.Forks = cmp.Or(options.Forks, forks)
	case name == "defaults.roles_path":
		for _, folder := range list(":") {
			c.config.rolesPath = append(c.config.rolesPath, c.configPath(dir, folder))
		}
	case name == "defaults.inventory" && len(options.Inventories) == 0:
		for _, inventory := range list(",") {
			inventory = c.configPath(dir, inventory)
			if c.exists(inventory) {
				options.Inventories = append(options.Inventories, inventory)
			}
		}
	case name == "tags.run":
		options.Tags = slices.Concat(options.Tags, list(","))
	case name == "tags.skip":
		options.SkipTags = slices.Concat(options.SkipTags, list(","))
	default:
		return false
	}
	return true
}

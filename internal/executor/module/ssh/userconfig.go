package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"
)

const (
	systemConfig = "/etc/ssh/ssh_config"
	// maxIncludes is how deep OpenSSH lets them nest.
	maxIncludes = 16
	// inMatch starts the name of a setting in a Match block, which may or may not apply.
	inMatch = "inmatch"
)

// Configured gives a target what the user's ssh configuration says of its address. As in Ansible,
// a user or a port that is set already stays. It fails if ssh would go another way than stile can.
func (p *Pool) Configured(t Target) (Target, error) {
	if t.Secret != "" || p.config.Home == "" {
		return t, nil
	}
	config, err := p.readConfig()
	if err != nil {
		return t, fmt.Errorf("read the ssh configuration: %w", err)
	}
	alias := t.Address
	get := func(host, key string) string {
		value, _ := config.Get(host, key) // It fails only on a kind of line that flatten has removed.
		return strings.Trim(strings.TrimSpace(value), `"`)
	}
	t.Address = strings.NewReplacer("%%", "%", "%h", alias).Replace(cmp.Or(get(alias, "HostName"), "%h"))
	given := map[string]bool{"User": t.User != "", "Port": t.Port != 0}
	for _, key := range []string{"HostName", "User", "Port", "ProxyJump", "ProxyCommand"} {
		if value := cmp.Or(get(alias, inMatch+key), get(t.Address, inMatch+key), "none"); value != "none" && !given[key] {
			return t, fmt.Errorf("the ssh configuration may give %s a %s in a Match block, which is not supported; use a Host block, or set stile_ssh_secret", alias, key)
		}
		if strings.HasPrefix(key, "Proxy") && cmp.Or(get(alias, key), "none") != "none" {
			return t, fmt.Errorf("the ssh configuration gives %s a %s, which is not supported; "+
				"forward a port with ssh -L and set ansible_host and ansible_port, or give the host \"%[2]s none\"", alias, key)
		}
	}
	t.User = cmp.Or(t.User, get(alias, "User"))
	if port := get(alias, "Port"); t.Port == 0 && port != "" {
		if t.Port, err = strconv.Atoi(port); err != nil {
			return t, fmt.Errorf("the ssh configuration gives %s the Port %q, which is no number", alias, port)
		}
	}
	files, _ := config.GetAll(alias, "IdentityFile")
	tokens := strings.NewReplacer("~/", p.config.Home+"/", "%d", p.config.Home, "%h", t.Address, "%n", alias, "%r", t.User, `"`, "")
	t.identities = tokens.Replace(strings.Join(files, "\n"))
	return t, nil
}

func (p *Pool) readConfig() (*sshconfig.Config, error) {
	var text strings.Builder
	for _, file := range []string{filepath.Join(p.config.Home, ".ssh", "config"), systemConfig} {
		if err := p.flatten(&text, file, filepath.Dir(file), block{hosts: "*"}, 0); err != nil {
			return nil, err
		}
	}
	return sshconfig.Decode(strings.NewReader(text.String()))
}

// block is the hosts that some lines are for, and what starts the names of their settings.
type block struct{ hosts, prefix string }

var configLine = regexp.MustCompile(`^\s*(\w+)[\s=]+(\S.*?)(?:\s+#.*)?\s*$`)

// flatten writes a file without Match, which the library refuses, and with each Include in its place.
func (p *Pool) flatten(out *strings.Builder, file, dir string, in block, depth int) error {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		parts := configLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		switch key, words := strings.ToLower(parts[1]), strings.Fields(strings.ReplaceAll(parts[2], `"`, "")); {
		case key == "host":
			in = block{hosts: strings.Join(words, " ")}
		case key == "match":
			in = matchBlock(words)
		case key != "include":
			fmt.Fprintf(out, "Host %s\n%s%s %s\n", in.hosts, in.prefix, key, parts[2])
		case depth == maxIncludes:
			return fmt.Errorf("%s includes itself", file)
		default:
			for _, included := range p.glob(dir, words) {
				if err := p.flatten(out, included, dir, in, depth+1); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// matchBlock narrows a Match to the hosts that it names, if it names any.
func matchBlock(criteria []string) block {
	if slices.Equal(criteria, []string{"all"}) {
		return block{hosts: "*"}
	}
	for i := 0; i+1 < len(criteria); i++ {
		if name := strings.ToLower(criteria[i]); name == "host" || name == "originalhost" {
			return block{hosts: strings.ReplaceAll(criteria[i+1], ",", " "), prefix: inMatch}
		}
	}
	return block{hosts: "*", prefix: inMatch}
}

func (p *Pool) glob(dir string, patterns []string) (files []string) {
	for _, pattern := range patterns {
		if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
			pattern = filepath.Join(p.config.Home, rest)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(dir, pattern)
		}
		found, _ := filepath.Glob(pattern)
		files = append(files, slices.DeleteFunc(found, func(file string) bool {
			info, err := os.Stat(file)
			return err != nil || info.IsDir()
		})...)
	}
	return files
}

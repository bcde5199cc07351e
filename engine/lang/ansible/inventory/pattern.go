package inventory

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

const localhost = "localhost"

var (
	patternTerm = regexp.MustCompile(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscript   = regexp.MustCompile(`^(.+)\[(?:(-?\d+)|(\d*)[:-](\d*))\]$`)
)

func terms(pattern string) (all []string) {
	for part := range strings.SplitSeq(pattern, ",") {
		part = strings.TrimSpace(part)
		if _, err := netip.ParseAddr(strings.TrimLeft(part, "!&")); err == nil || strings.HasPrefix(strings.TrimLeft(part, "!&"), "~") {
			all = append(all, part)
		} else {
			all = append(all, patternTerm.FindAllString(part, -1)...)
		}
	}
	return all
}

// Match lists the hosts that a pattern names, in inventory order: the union of
// its plain terms, less what an & term lacks or a ! term has.
func Match(playbook *model.Playbook, pattern string) ([]string, error) {
	var hosts []string
	var tests []func(string) bool
	plain := false
	for _, term := range terms(pattern) {
		sign, name := term[0], term
		if sign == '&' || sign == '!' {
			name = term[1:]
		}
		found, err := matchTerm(playbook, name)
		if err != nil {
			return nil, fmt.Errorf("the host pattern %q: %w", term, err)
		}
		if name == term {
			hosts, plain = append(hosts, found...), true
			continue
		}
		set := map[string]bool{}
		for _, host := range found {
			set[host] = true
		}
		tests = append(tests, func(host string) bool { return set[host] == (sign == '!') })
	}
	if !plain && tests != nil {
		hosts = slices.Clone(playbook.Groups[0].Hosts)
	}
	return slices.DeleteFunc(distinct(hosts), func(host string) bool {
		return slices.ContainsFunc(tests, func(drops func(string) bool) bool { return drops(host) })
	}), nil
}

func distinct(hosts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(hosts, func(host string) bool {
		repeated := seen[host]
		seen[host] = true
		return repeated
	})
}

func matchTerm(playbook *model.Playbook, term string) ([]string, error) {
	match := subscript.FindStringSubmatch(term)
	if match == nil || term[0] == '~' {
		return matchName(playbook, term)
	}
	hosts, err := matchName(playbook, match[1])
	from, _ := strconv.Atoi(match[2] + match[3])
	if from < 0 {
		from += len(hosts)
	}
	to, missing := strconv.Atoi(match[4])
	if match[2] != "" {
		to = from
	} else if missing != nil {
		to = len(hosts)
	}
	to = min(to, len(hosts)-1)
	if from < 0 || from > to {
		return nil, err
	}
	return hosts[from : to+1], err
}

func matchName(playbook *model.Playbook, name string) (hosts []string, err error) {
	fits := func(text string) bool {
		ok, _ := path.Match(strings.ReplaceAll(name, "[!", "[^"), text)
		return ok || text == name
	}
	if source, ok := strings.CutPrefix(name, "~"); ok {
		re, err := regexp.Compile("^(?:" + source + ")")
		if err != nil {
			return nil, err
		}
		fits = re.MatchString
	}
	for _, g := range playbook.Groups {
		if fits(g.Name) {
			hosts = append(hosts, g.Hosts...)
		}
	}
	if len(hosts) == 0 || strings.ContainsAny(name, "~.?*[") {
		for _, h := range playbook.Hosts {
			if fits(h.Name) && (!h.Implicit || name == h.Name) {
				hosts = append(hosts, h.Name)
			}
		}
	}
	if len(hosts) == 0 && (name == "127.0.0.1" || name == "::1") {
		hosts = []string{localhost}
	}
	return distinct(hosts), nil
}

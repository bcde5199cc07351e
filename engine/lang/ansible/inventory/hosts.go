package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/stile-workflows/stile/engine/lang/ansible/jinja"
	"github.com/stile-workflows/stile/engine/lang/document"
)

var (
	hostAndPort = regexp.MustCompile(`^(?:\[([\da-fA-F:]+:[\da-fA-F:]*)\]|((?:[^:\[\]]|\[[^\]]*\])+)):(\d+)$`)
	hostRange   = regexp.MustCompile(`^(.*?)\[(\d*|[a-zA-Z]):(\d+|[a-zA-Z])(?::([1-9]\d{0,5}))?\](.*)$`)
	hostName    = regexp.MustCompile(`^[^\pC\pZ,{}\[\]()=]*[^\pC\pZ,{}\[\]()=:]$`)
)

// addHosts takes a name that may have ranges and a port, as in web[01:03]:2222.
func (inv *Inventory) addHosts(g *group, pattern string, vars []int, at *document.Node) {
	if match := hostAndPort.FindStringSubmatch(pattern); match != nil {
		port, _ := strconv.Atoi(match[3])
		pattern, vars = match[1]+match[2], append(inv.Layer(jinja.NewDict("ansible_port", port), at), vars...)
	}
	names := expandRanges(pattern, nil)
	if len(names) == 0 || len(names)+len(inv.hosts) > maxHosts {
		inv.Errorf(at, "the range %s is empty, or makes more than %d hosts", pattern, maxHosts)
		return
	}
	for _, name := range names {
		if !hostName.MatchString(name) {
			inv.Errorf(at, "%q cannot be a host's name", name)
			return
		}
		h := inv.hosts[name]
		if h == nil {
			h = &host{name: name, vars: slices.Clone(inv.here)}
			inv.hosts[name], inv.hostsInOrder = h, append(inv.hostsInOrder, h)
		}
		h.vars = append(h.vars, vars...)
		if !slices.Contains(h.groups, g) {
			h.groups, g.hosts = append(h.groups, g), append(g.hosts, h)
		}
	}
}

func expandRanges(pattern string, names []string) []string {
	match := hostRange.FindStringSubmatch(pattern)
	if match == nil {
		return append(names, pattern)
	}
	first := cmp.Or(match[2], "0")
	from, err := strconv.Atoi(first)
	to, _ := strconv.Atoi(match[3])
	step, _ := strconv.Atoi(cmp.Or(match[4], "1"))
	format := "%d"
	if err != nil {
		from, to, format = int(first[0]), int(match[3][0]), "%c"
	} else if first[0] == '0' {
		format = "%0" + strconv.Itoa(len(first)) + "d"
	}
	for i := from; i <= min(to, from+maxHosts*step) && len(names) <= maxHosts; i += step {
		before := len(names)
		names = expandRanges(match[1]+fmt.Sprintf(format, i)+match[5], names)
		if len(names) == before {
			break
		}
	}
	return names
}

package screen

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// recapLines has a line for each host of a playbook, with Ansible's counts.
func recapLines(recap map[string]model.Recap) (lines []string) {
	hosts, width := slices.Sorted(maps.Keys(recap)), 0
	for _, host := range hosts {
		width = max(width, len(cell(host, maxNameWidth)))
	}
	for _, host := range hosts {
		c := recap[host]
		lines = append(lines, fmt.Sprintf("  %-*s  ok=%-3d changed=%-3d unreachable=%d failed=%d skipped=%-3d rescued=%d ignored=%d",
			width, cell(host, maxNameWidth), c.OK, c.Changed, c.Unreachable, c.Failed, c.Skipped, c.Rescued, c.Ignored))
	}
	return lines
}

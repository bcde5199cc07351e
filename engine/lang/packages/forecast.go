package packages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// forecast says what a job, which may be nil, would make of the installed items.
func forecast(d *model.Decision, in *model.Instance, job *model.Job) {
	before, after := setOf(in.Items), setOf(in.Items)
	if job != nil {
		for _, work := range job.Work {
			if work.Action == model.ItemApply {
				after.put(work.Items...)
			} else {
				after.drop(work.Items...)
			}
		}
	}
	for _, name := range after.names() {
		if before.has(name) {
			d.Kept = append(d.Kept, name)
		} else {
			d.Added = append(d.Added, name)
		}
	}
	d.Removed = slices.DeleteFunc(before.names(), after.has)
	if job != nil && len(d.Notices) == 0 {
		d.Notices = leftovers(in, d.Plan, after)
	}
}

// leftovers warns of the items that a plan does not leave as a user would expect.
func leftovers(in *model.Instance, plan string, after itemSet) (notices []string) {
	switch pkg := in.Release.Package; {
	case pkg.Operator != nil && in.Deleting && len(after) > 0:
		return []string{"cleanup leaves these in the cluster, since they may hold the resources of others: " + strings.Join(after.names(), ", ")}
	case pkg.Operator == nil && !in.Deleting:
		if stale := differing(pkg, after); len(stale) > 0 {
			return []string{fmt.Sprintf("the plan %s leaves the items alone, so these will not be as the package declares: %s; for that, use stile instance run %s deploy",
				plan, strings.Join(stale, ", "), in.Name)}
		}
	}
	return nil
}

// differing names the items that are not both declared and installed without fault.
func differing(pkg *model.Package, installed itemSet) (names []string) {
	extra := maps.Clone(installed)
	for _, item := range pkg.Items {
		if present, found := extra[item.Name]; !found || present.Failed != "" {
			names = append(names, item.Name)
		}
		delete(extra, item.Name)
	}
	return append(names, extra.names()...)
}

// itemSet has items by name.
type itemSet map[string]model.InstalledItem

func setOf(items []model.InstalledItem) itemSet {
	s := itemSet{}
	s.put(items...)
	return s
}

func (s itemSet) put(items ...model.InstalledItem) {
	for _, item := range items {
		s[item.Name] = item
	}
}

func (s itemSet) drop(items ...model.InstalledItem) {
	for _, item := range items {
		delete(s, item.Name)
	}
}

func (s itemSet) has(name string) bool {
	_, found := s[name]
	return found
}

func (s itemSet) names() []string { return slices.Sorted(maps.Keys(s)) }

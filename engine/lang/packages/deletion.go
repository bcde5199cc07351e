package packages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/parameter"
)

// admitDeletion always chooses the cleanup of the package as it is now, so one that an upgrade brought is not passed over.
func admitDeletion(in *model.Instance, change model.InstanceChange) (c choice, err error) {
	c = choice{release: in.Release, plan: model.PlanCleanup, cause: "the instance is being deleted"}
	switch {
	case mends(change) && in.Job != nil:
		return c, busy(in, "mend the cleanup once it has ended")
	case mends(change):
		return c, mend(in, change, &c)
	case in.Deleting && in.Job != nil:
		c.plan = ""
	}
	return c, nil
}

// mend lets a cleanup use a corrected package or other parameters. They apply to the items of every version.
func mend(in *model.Instance, change model.InstanceChange, c *choice) (err error) {
	old := in.Release.Package
	pkg := cmp.Or(change.Package, old)
	if err := sameKind(old, pkg); err != nil {
		return err
	}
	// What only an earlier version declares is set there alone.
	current := slices.Clone(change.Set)
	for digest, former := range in.Former {
		set := slices.DeleteFunc(slices.Clone(change.Set), func(p model.Parameter) bool { return former.Package.Parameter(p.Name) == nil })
		if in.Former[digest], _, err = parameter.Resolve(former, former.Package, set, nil); err != nil {
			return fmt.Errorf("version %s: %w", former.Package.Version, err)
		}
		current = slices.DeleteFunc(current, func(p model.Parameter) bool { return slices.Contains(set, p) && pkg.Parameter(p.Name) == nil })
	}
	c.release, c.changes, err = parameter.Resolve(in.Release, pkg, current, change.Unset)
	if err != nil || change.Package == nil {
		return err
	}
	declared, outputs := itemsOf(pkg), storedOutputs(in)
	for i := range in.Items {
		switch item := &in.Items[i]; {
		case item.Child != nil:
			item.Child.Release.Package = cmp.Or(childNamed(pkg, item.Child.Release.Package.Name), item.Child.Release.Package)
		case declared[item.Name] != nil:
			item.Digest, item.Version, item.Seen = pkg.Digest, pkg.Version, seen(declared[item.Name].Reads, outputs, item.Seen)
		}
	}
	return nil
}

// childNamed finds a package among an operator's descendants, or returns nil.
func childNamed(pkg *model.Package, name string) *model.Package {
	for _, task := range slices.Sorted(maps.Keys(pkg.Operator.Tasks)) {
		switch child := pkg.Operator.Tasks[task].Child; {
		case child == nil:
		case child.Name == name:
			return child
		default:
			if found := childNamed(child, name); found != nil {
				return found
			}
		}
	}
	return nil
}

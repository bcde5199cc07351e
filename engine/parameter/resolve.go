package parameter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Resolve returns the release that results from a package and changes to the
// values of an old one, which is zero for a new instance. It reports every fault.
func Resolve(old model.Release, pkg *model.Package, set []model.Parameter, unset []string) (model.Release, []model.ParameterChange, error) {
	r := resolution{old: old, before: old.Values(), set: map[string]string{}, unset: unset}
	var faults []error
	for _, p := range set {
		r.set[p.Name] = p.Value
		if pkg.Parameter(p.Name) == nil {
			faults = append(faults, unknown(pkg, p.Name))
		}
	}
	for _, name := range unset {
		if _, both := r.set[name]; both {
			faults = append(faults, fmt.Errorf("the parameter %q is both set and unset; keep one of them", name))
		} else if pkg.Parameter(name) == nil && r.formerly(name) == nil {
			faults = append(faults, unknown(pkg, name))
		}
	}
	release := model.Release{Package: pkg, Given: map[string]string{}}
	for i := range pkg.Parameters {
		faults = append(faults, r.settle(&pkg.Parameters[i], release.Given))
	}
	if err := errors.Join(faults...); err != nil {
		return old, nil, err
	}
	return release, r.difference(release), nil
}

func unknown(pkg *model.Package, name string) error {
	var names []string
	for _, p := range pkg.Parameters {
		names = append(names, p.Name)
	}
	return fmt.Errorf("%s %s has no parameter %q%s", pkg.Name, pkg.Version, name, document.Suggest(name, slices.Values(names)))
}

type resolution struct {
	old         model.Release
	before, set map[string]string
	unset       []string
}

func (r *resolution) formerly(name string) *model.PackageParameter {
	if r.old.Package == nil {
		return nil
	}
	return r.old.Package.Parameter(name)
}

// settle puts a parameter in given, unless it is to follow its default.
func (r *resolution) settle(p *model.PackageParameter, given map[string]string) (err error) {
	former, unset := r.formerly(p.Name), slices.Contains(r.unset, p.Name)
	// Either version's word binds, so that an upgrade is no way around it.
	frozen := former != nil && (former.Immutable || p.Immutable)
	value, has := r.set[p.Name]
	switch {
	case has:
	case frozen && unset:
		return fmt.Errorf("the parameter %q is immutable, and cannot be unset", p.Name)
	case frozen:
		value, has = r.before[p.Name], true
	case p.Immutable && r.old.Package != nil:
		return fmt.Errorf("the upgrade introduces the immutable parameter %q; choose its value with -p %[1]s=VALUE", p.Name)
	case p.Immutable && p.Default != nil:
		value, has = *p.Default, true
	case !unset:
		value, has = r.old.Given[p.Name]
	}
	if p.Required && p.Default == nil && value == "" {
		return fmt.Errorf("the parameter %q is required; give it a value with -p %[1]s=VALUE", p.Name)
	}
	if !has {
		return nil
	}
	if value, err = check(p, value); err != nil {
		return err
	}
	if before, _ := check(p, r.before[p.Name]); frozen && value != before {
		return fmt.Errorf("the parameter %q is immutable: it is %.80q, and cannot become %.80q", p.Name, r.before[p.Name], value)
	}
	given[p.Name] = value
	return nil
}

func (r *resolution) difference(release model.Release) (changes []model.ParameterChange) {
	after := release.Values()
	for _, p := range release.Package.Parameters {
		change := model.ParameterChange{Name: p.Name, From: r.before[p.Name], To: after[p.Name]}
		_, set := r.set[p.Name]
		switch {
		case r.formerly(p.Name) == nil:
			change.Kind = model.ParameterAdded
		case change.From == change.To:
			continue
		case set:
			change.Kind = model.ParameterChanged
		case slices.Contains(r.unset, p.Name):
			change.Kind = model.ParameterRemoved
		default:
			change.Kind = model.ParameterDefault
		}
		changes = append(changes, change)
	}
	if r.old.Package != nil {
		for _, p := range r.old.Package.Parameters {
			if _, declared := after[p.Name]; !declared {
				changes = append(changes, model.ParameterChange{Name: p.Name, Kind: model.ParameterDropped, From: r.before[p.Name]})
			}
		}
	}
	return changes
}

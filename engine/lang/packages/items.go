package packages

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/kudo"
	"github.com/stile-workflows/stile/engine/model"
)

// native builds a plan of a Package.
func (b *builder) native(plan model.PackagePlan) model.Call {
	if plan.Items != "" {
		return b.items(plan, false)
	}
	deletesAll := false
	call := b.phases(plan, func(_, step model.PackagePlan) model.Call {
		if step.Call != nil {
			return *step.Call
		}
		deletesAll = step.Items == model.ItemDelete
		return b.items(step, true)
	})
	// A cleanup of the package's own cannot know of the items that only earlier versions declare.
	if orphans := b.orphans(); plan.Name == model.PlanCleanup && !deletesAll && len(orphans) > 0 {
		return b.steps(plan.Name, false, b.deletions("remove", orphans), call)
	}
	return call
}

// items applies or deletes them all. With export, later steps can read the new outputs.
func (b *builder) items(step model.PackagePlan, export bool) model.Call {
	if step.Items == model.ItemDelete {
		return b.deletions(step.Name, b.in.Items)
	}
	var stages []model.Call
	if orphans := b.orphans(); len(orphans) > 0 {
		stages = append(stages, b.deletions("remove", orphans))
	}
	return b.steps(step.Name, false, append(stages, b.applications("apply", export))...)
}

// orphans are the installed items that are no longer declared.
func (b *builder) orphans() []model.InstalledItem {
	declared := itemsOf(b.in.Release.Package)
	return slices.DeleteFunc(slices.Clone(b.in.Items), func(item model.InstalledItem) bool { return declared[item.Name] != nil })
}

func itemsOf(pkg *model.Package) map[string]*model.PackageItem {
	items := make(map[string]*model.PackageItem, len(pkg.Items))
	for i := range pkg.Items {
		items[pkg.Items[i].Name] = &pkg.Items[i]
	}
	return items
}

func (b *builder) applications(name string, export bool) model.Call {
	pkg := b.in.Release.Package
	var tasks []task
	var outputs []model.Declaration
	for _, item := range pkg.Items {
		call := item.Apply
		call.Name = item.Name
		call.Bindings = &model.Bindings{Values: map[string]string{"item.name": item.Name}, Aliases: map[string]string{"items": "tasks"}}
		installed := model.InstalledItem{Name: item.Name, Digest: pkg.Digest, Version: pkg.Version}
		tasks = append(tasks, task{call, model.Work{After: item.DependsOn, Action: model.ItemApply, Items: []model.InstalledItem{installed}}})
		for _, output := range outputNames(pkg, &call) {
			variable := item.Name + ".outputs." + output
			outputs = append(outputs, model.Declaration{Name: "items." + variable, Value: new("{{tasks." + variable + "}}"), GlobalName: "items." + variable})
		}
	}
	call := b.dag(name, tasks)
	if export {
		b.program.Templates[call.Template].Outputs.Parameters = outputs
	}
	return call
}

// outputNames lists what a call is known to give, below "outputs.".
func outputNames(pkg *model.Package, call *model.Call) (names []string) {
	template := pkg.Base.Templates[call.Template]
	if template == nil {
		return nil
	}
	for _, output := range template.Outputs.Parameters {
		names = append(names, "parameters."+output.Name)
	}
	if call.WantsResult && template.Action != nil && template.Action.Suspend == nil {
		names = append(names, "result")
	}
	return names
}

// definitions returns each installed item as the version that installed it declares it.
func definitions(in *model.Instance) map[string]*model.PackageItem {
	byDigest := map[string]map[string]*model.PackageItem{in.Release.Package.Digest: itemsOf(in.Release.Package)}
	for digest, release := range in.Former {
		byDigest[digest] = itemsOf(release.Package)
	}
	found := map[string]*model.PackageItem{}
	for _, item := range in.Items {
		if definition := byDigest[item.Digest][item.Name]; definition != nil {
			found[item.Name] = definition
		}
	}
	return found
}

// deletions removes items, each after all that depend on it, even through an item that stays.
func (b *builder) deletions(name string, items []model.InstalledItem) model.Call {
	defined, doomed := definitions(b.in), setOf(items)
	dependants := map[string][]string{}
	for _, item := range b.in.Items {
		for _, needed := range defined[item.Name].DependsOn {
			dependants[needed] = append(dependants[needed], item.Name)
		}
	}
	var tasks []task
	outputs := storedOutputs(b.in)
	// waits has what stands for an item that has been visited: itself, or if it stays, what it would wait for.
	waits := map[string][]string{}
	var visit func(name string) []string
	visit = func(name string) []string {
		if _, visited := waits[name]; visited {
			return waits[name]
		}
		waits[name] = nil
		var after []string
		for _, dependant := range dependants[name] {
			after = append(after, visit(dependant)...)
		}
		slices.Sort(after)
		waits[name] = slices.Compact(after)
		if item, goes := doomed[name]; goes {
			work := model.Work{After: waits[name], Action: model.ItemDelete, Items: []model.InstalledItem{{Name: name}}}
			tasks = append(tasks, task{b.deletion(item, defined[name], outputs), work})
			waits[name] = []string{name}
		}
		return waits[name]
	}
	for _, item := range items {
		visit(item.Name)
	}
	return b.dag(name, tasks)
}

// deletion calls the delete of the version that installed an item, with that version's parameters.
func (b *builder) deletion(item model.InstalledItem, definition *model.PackageItem, outputs map[string]string) model.Call {
	if definition.Delete == nil {
		return b.steps(item.Name, false)
	}
	call, values := *definition.Delete, seen(definition.Reads, outputs, item.Seen)
	values["item.name"] = item.Name
	if reason := b.unsafeDeletion(cmp.Or(b.in.Former[item.Digest].Package, b.in.Release.Package), definition, values, outputs); reason != "" {
		return b.leaf(item.Name, kudo.Fail(reason))
	}
	call.Name, call.Bindings = item.Name, &model.Bindings{Values: values}
	if former, ok := b.in.Former[item.Digest]; ok {
		call.Template = b.include(former.Package) + call.Template
		maps.Copy(values, variablesOf(former))
	}
	return call
}

// variablesOf has what an earlier release's templates see in place of the running plan's version and parameters.
func variablesOf(release model.Release) map[string]string {
	variables, values := map[string]string{"instance.version": release.Package.Version}, release.Values()
	all := []model.Parameter{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables["workflow.parameters."+name] = values[name]
		all = append(all, model.Parameter{Name: name, Value: values[name]})
	}
	text, _ := json.Marshal(all) // cannot fail: it is plain data
	variables["workflow.parameters"], variables["workflow.parameters.json"] = string(text), string(text)
	return variables
}

// include adds the templates of an earlier package to the program, and returns what starts their keys.
func (b *builder) include(pkg *model.Package) (prefix string) {
	prefix = "former:" + pkg.Digest + ":"
	if b.included[pkg.Digest] {
		return prefix
	}
	b.included[pkg.Digest] = true
	var copied model.Program
	text, _ := json.Marshal(pkg.Base) // a deep copy, of plain data
	_ = json.Unmarshal(text, &copied)
	for call := range copied.Calls() {
		call.Template = prefix + call.Template
	}
	for key, template := range copied.Templates {
		b.program.Templates[prefix+key] = template
	}
	configMaps := copyOf(pkg.Base.ConfigMaps)
	maps.Copy(configMaps, b.program.ConfigMaps)
	b.program.ConfigMaps = configMaps
	return prefix
}

// storedOutputs has the outputs of the installed items, by variable.
func storedOutputs(in *model.Instance) map[string]string {
	values := map[string]string{}
	for _, item := range in.Items {
		for name, value := range item.Outputs {
			values["items."+item.Name+".outputs."+name] = value
		}
	}
	return values
}

// seen gives each variable that a delete reads its value in the first layer that has it, or else its stand-in.
func seen(reads map[string]string, layers ...map[string]string) map[string]string {
	values := copyOf(reads)
	for name := range reads {
		for _, layer := range slices.Backward(layers) {
			if value, ok := layer[name]; ok {
				values[name] = value
			}
		}
	}
	return values
}

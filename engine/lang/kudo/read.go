// Package kudo reads KUDO operator packages, renders their templates, and has
// the leaves that their tasks are made of.
//
// It is not promised to other modules: use package engine.
package kudo

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/parameter"
)

// OperatorFile is the file that makes a folder a KUDO package.
const OperatorFile = "operator.yaml"

// maxPackages bounds the children of a package, which may each name the next many times.
const maxPackages = 100

// The kinds of task.
const (
	Apply        = "Apply"
	Delete       = "Delete"
	Toggle       = "Toggle"
	Dummy        = "Dummy"
	Pipe         = "Pipe"
	KudoOperator = "KudoOperator"
)

type text = document.Text

type writtenOperator struct {
	document.Place
	Name       text                   `key:"name"`
	Version    *document.Node         `key:"operatorVersion version"`
	AppVersion *document.Node         `key:"appVersion"`
	Tasks      []writtenTask          `key:"tasks"`
	Plans      map[string]writtenPlan `key:"plans"`
	_          *document.Node         `key:"apiVersion description kudoVersion kubernetesVersion maintainers url"`
	_          document.Ignored       `key:"namespaceManifest"`
}

type writtenPlan struct {
	Strategy text `key:"strategy" oneOf:"serial parallel"`
	Phases   []struct {
		Name     text `key:"name"`
		Strategy text `key:"strategy" oneOf:"serial parallel"`
		Steps    []struct {
			Name  text   `key:"name"`
			Tasks []text `key:"tasks"`
		} `key:"steps"`
	} `key:"phases"`
}

type writtenParameters struct {
	Parameters []parameter.Written `key:"parameters"`
	_          *document.Node      `key:"apiVersion groups"`
}

// Read reads the package whose operator.yaml is given, with its children. It is nil if any problem is an error.
func Read(file model.File, read func(name string) ([]byte, error)) (*model.Package, []model.Problem) {
	r := &reader{read: read, report: &document.Report{}}
	pkg := r.operator(file)
	if r.report.Failed() {
		pkg = nil
	}
	return pkg, r.report.Problems()
}

type reader struct {
	read   func(name string) ([]byte, error)
	report *document.Report
	// open has the folders that are being read, the innermost last.
	open  []string
	count int
}

func (r *reader) dir() string { return r.open[len(r.open)-1] }

func (r *reader) operator(file model.File) *model.Package {
	r.open, r.count = append(r.open, path.Dir(file.Name)), r.count+1
	defer func() { r.open = r.open[:len(r.open)-1] }()
	file.Lenient = true // KUDO passes over the keys that it does not know.
	root := document.ReadOne(file, r.report)
	written := document.Decode[writtenOperator](root, r.report)
	if written.Name.Value == "" || written.Version == nil {
		if !r.report.Failed() {
			r.report.Errorf(document.Top(file), "an operator needs name and operatorVersion")
		}
		return nil
	}
	pkg := &model.Package{
		Name: written.Name.Value, Version: written.Version.Written(), Plans: map[string]model.PackagePlan{},
		Operator: &model.Operator{Tasks: map[string]model.OperatorTask{}, Templates: map[string]string{}},
	}
	if written.AppVersion != nil {
		pkg.Operator.AppVersion = written.AppVersion.Written()
	}
	parameters := r.parameters(pkg, written.Plans)
	for _, task := range written.Tasks {
		if _, taken := pkg.Operator.Tasks[task.Name.Value]; taken || task.Name.Value == "" {
			r.report.Errorf(task.At.Key("name"), "a task needs a name of its own")
		}
		pkg.Operator.Tasks[task.Name.Value] = r.task(pkg, task)
	}
	pkg.Plans[model.PlanCleanup] = model.PackagePlan{Name: model.PlanCleanup}
	for name, plan := range written.Plans {
		pkg.Plans[name] = r.plan(name, plan, pkg.Operator.Tasks)
	}
	if _, defined := pkg.Plans[model.PlanDeploy]; !defined {
		r.report.Errorf(root.Key("plans"), "an operator needs a plan named deploy")
	}
	pkg.Source = document.Digest([]*document.Node{root, parameters}, otherSources(pkg.Operator)...)
	return pkg
}

// otherSources lists an operator's templates, and the sources of its children.
func otherSources(operator *model.Operator) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(operator.Templates)) {
		texts = append(texts, name, operator.Templates[name])
	}
	for _, name := range slices.Sorted(maps.Keys(operator.Tasks)) {
		if child := operator.Tasks[name].Child; child != nil {
			texts = append(texts, child.Source)
		}
	}
	return texts
}

// parameters adds those of params.yaml, and returns that file's content.
func (r *reader) parameters(pkg *model.Package, plans map[string]writtenPlan) *document.Node {
	file := model.File{Name: path.Join(r.dir(), "params.yaml"), Lenient: true}
	var err error
	if file.Data, err = r.read(file.Name); err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			r.report.Errorf(document.Top(file), "%v", err)
		}
		return nil
	}
	root := document.ReadOne(file, r.report)
	for _, written := range document.Decode[writtenParameters](root, r.report).Parameters {
		if written.Name.Value == "" || pkg.Parameter(written.Name.Value) != nil {
			r.report.Errorf(written.At.Key("name"), "a parameter needs a name of its own")
		}
		if _, defined := plans[written.Trigger.Value]; !defined && written.Trigger.Value != "" {
			r.report.Warnf(written.Trigger.At, "the plan %q is not defined, so this parameter cannot be changed", written.Trigger.Value)
		}
		declared := parameter.Declare(written, r.report)
		if empty, structured := emptyValues[declared.Type]; structured && declared.Default == nil {
			declared.Default = &empty
		}
		pkg.Parameters = append(pkg.Parameters, declared)
	}
	return root
}

// emptyValues is by type. KUDO gives such a parameter a default even if its package does not.
var emptyValues = map[string]string{"array": "[]", "map": "{}"}

func (r *reader) plan(name string, written writtenPlan, tasks map[string]model.OperatorTask) model.PackagePlan {
	plan := model.PackagePlan{Name: name, Parallel: written.Strategy.Value == "parallel"}
	for _, phase := range written.Phases {
		part := model.PackagePlan{Name: phase.Name.Value, Parallel: phase.Strategy.Value == "parallel"}
		for _, step := range phase.Steps {
			var names []string
			for _, task := range step.Tasks {
				if _, defined := tasks[task.Value]; !defined {
					r.report.Errorf(task.At, "the task %q is not defined%s", task.Value, r.report.Suggest(task.Value, maps.Keys(tasks)))
				} else if !slices.Contains(names, task.Value) {
					names = append(names, task.Value)
				}
			}
			part.Parts = append(part.Parts, model.PackagePlan{Name: step.Name.Value, Tasks: names})
		}
		plan.Parts = append(plan.Parts, part)
	}
	return plan
}

// template adds a file of the templates folder to the package. One that is absent fails only the plans that need it.
func (r *reader) template(operator *model.Operator, name text) string {
	if _, done := operator.Templates[name.Value]; done || name.Value == "" {
		return name.Value
	}
	if !fs.ValidPath(path.Clean(name.Value)) {
		r.report.Errorf(name.At, "%q is outside the templates folder", name.Value)
		return name.Value
	}
	file := model.File{Name: path.Join(r.dir(), "templates", name.Value)}
	var err error
	switch file.Data, err = r.read(file.Name); {
	case errors.Is(err, fs.ErrNotExist):
		r.report.Warnf(name.At, "there is no templates/%s, so a plan with this task will fail", name.Value)
	case err != nil:
		r.report.Errorf(name.At, "%v", err)
	default:
		var lines []string
		for _, line := range document.ReadLines(file, r.report) {
			lines = append(lines, line.Text)
		}
		operator.Templates[name.Value] = strings.Join(lines, "\n")
	}
	return name.Value
}

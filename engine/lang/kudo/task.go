package kudo

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

type writtenTask struct {
	document.Place
	Name text `key:"name"`
	Kind text `key:"kind" oneOf:"Apply Delete Toggle Dummy Pipe KudoOperator"`
	Spec struct {
		Resources []text `key:"resources"`
		Parameter text   `key:"parameter"`

		Done    bool `key:"done"`
		WantErr bool `key:"wantErr"`
		Fatal   bool `key:"fatal"`

		Pod  text          `key:"pod"`
		Pipe []writtenPipe `key:"pipe"`

		Package       text           `key:"package"`
		InstanceName  text           `key:"instanceName"`
		Version       *document.Node `key:"operatorVersion"`
		AppVersion    *document.Node `key:"appVersion"`
		ParameterFile text           `key:"parameterFile"`
	} `key:"spec"`
}

type writtenPipe struct {
	document.Place
	File    text `key:"file"`
	EnvFile text `key:"envFile"`
	Kind    text `key:"kind" oneOf:"Secret ConfigMap"`
	Key     text `key:"key"`
}

var dataKey = regexp.MustCompile(`^[-._a-zA-Z0-9]+$`)

func (r *reader) task(pkg *model.Package, written writtenTask) model.OperatorTask {
	spec := written.Spec
	task := model.OperatorTask{
		Kind: written.Kind.Value, Parameter: spec.Parameter.Value, Done: spec.Done, WantErr: spec.WantErr, Fatal: spec.Fatal,
		Pod: r.template(pkg.Operator, spec.Pod), InstanceName: spec.InstanceName.Value, ParameterFile: r.template(pkg.Operator, spec.ParameterFile),
	}
	for _, name := range spec.Resources {
		task.Resources = append(task.Resources, r.template(pkg.Operator, name))
	}
	for _, pipe := range spec.Pipe {
		file := model.PipeFile{Path: cmp.Or(pipe.File.Value, pipe.EnvFile.Value), Kind: pipe.Kind.Value, Key: pipe.Key.Value, Env: pipe.EnvFile.Given()}
		if pipe.File.Given() == pipe.EnvFile.Given() || file.Kind == "" || file.Key == "" || !dataKey.MatchString(path.Base(file.Path)) {
			r.report.Errorf(pipe.At, "a pipe needs kind, key, and either file or envFile, whose name has only letters, digits, -, _ and dots")
		}
		task.Pipes = append(task.Pipes, file)
	}
	switch {
	case task.Kind == "":
		r.report.Errorf(written.At, "a task needs a kind")
	case task.Kind == Toggle && pkg.Parameter(task.Parameter) == nil:
		r.report.Errorf(cmp.Or(spec.Parameter.At, written.At), "a Toggle needs a parameter that params.yaml declares")
	case task.Kind == Pipe && (task.Pod == "" || len(task.Pipes) == 0):
		r.report.Errorf(written.At, "a Pipe needs pod and pipe")
	case task.Kind == KudoOperator && spec.Package.Value == "":
		r.report.Errorf(written.At, "a KudoOperator needs package")
	case task.Kind == KudoOperator:
		task.Child = r.child(spec.Package)
		if task.Child != nil && spec.Version != nil && spec.Version.Written() != task.Child.Version {
			r.report.Errorf(spec.Version, "the folder holds version %s of %s", task.Child.Version, task.Child.Name)
		}
	}
	return task
}

// child reads a package by its path from this one. A repository's name stands for a folder beside this one.
func (r *reader) child(name text) *model.Package {
	dir := path.Join(r.dir(), name.Value)
	if !strings.HasPrefix(name.Value, ".") {
		dir = path.Join(r.dir(), "..", name.Value)
	}
	file := model.File{Name: path.Join(dir, OperatorFile)}
	var err error
	switch {
	case slices.Contains(r.open, dir):
		r.report.Errorf(name.At, "the package in %s depends on itself", dir)
	case r.count == maxPackages:
		r.report.Errorf(name.At, "a package may have %d children in all", maxPackages-1)
	default:
		if file.Data, err = r.read(file.Name); err == nil {
			return r.operator(file)
		}
		r.report.Errorf(name.At, "%s cannot be read, and stile downloads no package; unpack it there", file.Name)
	}
	return nil
}

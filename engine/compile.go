// Package engine is the public face of stile's core: it checks and compiles
// workflow files, and reconciles a run with stand-ins for its steps. It performs
// no I/O and reads no clock.
package engine

import (
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

// File is a YAML or JSON file. Its Name is only for messages.
type File struct {
	Name string
	Data []byte
}

// Options says how to read a file.
type Options struct {
	// Parameters override or add to the workflow's arguments.
	Parameters map[string]string
	// Entrypoint overrides spec.entrypoint.
	Entrypoint string
	// Library holds files with WorkflowTemplates, ClusterWorkflowTemplates and ConfigMaps.
	// The first of a name wins, and only those that are used are checked.
	Library []File
	// Lenient makes unknown fields and repeated keys warnings, as --strict=false does.
	Lenient bool
}

// Problem is an error or a warning about a place in a file.
type Problem struct {
	File string
	// Line and Column count from 1, and are 0 if the problem has no place.
	Line, Column int
	Warning      bool
	Message      string
}

// String has the form "FILE:LINE:COLUMN: error: MESSAGE".
func (p Problem) String() string {
	return model.Problem{File: p.File, Line: p.Line, Column: p.Column, Warning: p.Warning, Message: p.Message}.String()
}

// Workflow is a compiled file. It never changes, and is safe for concurrent use.
type Workflow struct {
	program *model.Program
}

// Lint returns the problems of every document in a file, as stile lint does.
func Lint(file File, options Options) []Problem {
	return problemsOf(argo.Lint(options.file(file), options.internal()))
}

// Compile compiles the document of a file that stile run would run. The Workflow is nil if any problem is an error.
func Compile(file File, options Options) (*Workflow, []Problem) {
	program, problems := argo.Compile(options.file(file), options.internal())
	if program == nil {
		return nil, problemsOf(problems)
	}
	return &Workflow{program}, problemsOf(problems)
}

func (o Options) file(file File) model.File {
	return model.File{Name: file.Name, Data: file.Data, Lenient: o.Lenient}
}

func (o Options) internal() argo.Options {
	options := argo.Options{Parameters: parametersOf(o.Parameters), Entrypoint: o.Entrypoint}
	for _, file := range o.Library {
		options.Library = append(options.Library, o.file(file))
	}
	return options
}

func parametersOf(values map[string]string) (parameters []model.Parameter) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parameters = append(parameters, model.Parameter{Name: name, Value: values[name]})
	}
	return parameters
}

func problemsOf(internal []model.Problem) (problems []Problem) {
	for _, p := range internal {
		problems = append(problems, Problem{File: p.File, Line: p.Line, Column: p.Column, Warning: p.Warning, Message: p.Message})
	}
	return problems
}

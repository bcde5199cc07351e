package argo

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Parameters lists, by name, those that the workflow in a file declares or reads.
// The faults of the file are for Compile to report.
func Parameters(file model.File, options Options) []model.Declaration {
	report := &document.Report{}
	manifests := readMain(file, report)
	found := runnable(manifests, options.Entrypoint)
	if len(found) != 1 {
		return nil
	}
	c := newCompiler(newLibrary(manifests, newOffered(options)), report)
	program := c.document(found[0], options)
	if program == nil {
		return nil
	}
	byName := map[string]model.Declaration{}
	for variable := range c.read {
		if name, ok := strings.CutPrefix(variable, "workflow.parameters."); ok && name != "json" {
			byName[name] = model.Declaration{Name: name}
		}
	}
	for _, declared := range program.Entry.Arguments.Parameters {
		byName[declared.Name] = declared
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b model.Declaration) int { return strings.Compare(a.Name, b.Name) })
}

// ReadParameters reads a map from names to values. A value that is not text is given as JSON.
// Numbers stay as typed, unless the values are for a workflow file of Argo's. workflow may be empty.
func ReadParameters(file, workflow model.File) ([]model.Parameter, []model.Problem) {
	report := &document.Report{}
	root := document.ReadOne(file, report)
	if root == nil {
		if !report.Failed() {
			report.Warnf(document.Top(file), "the parameter file is empty")
		}
		return nil, report.Problems()
	}
	if root.Kind != document.Map {
		report.Errorf(root, `a parameter file must be a map, with lines such as "name: value", but this is %s`, root.Kind)
	}
	asTyped := !isArgos(workflow)
	if asTyped {
		root = root.AsTyped()
	}
	var parameters []model.Parameter
	for _, field := range root.Fields {
		value := field.Value.Text
		if field.Value.Kind == document.Number && asTyped {
			value = field.Value.Written()
		} else if field.Value.Kind != document.String {
			value = field.Value.TextJSON(report)
		}
		name := document.Decode[document.Scalar](field.Key, report).Value
		if field.Value.Kind == document.Null {
			report.Warnf(field.Key, `%s has no value, and is read as the text null; for an empty one, write ""`, name)
		}
		parameters = append(parameters, model.Parameter{Name: name, Value: value})
	}
	if report.Failed() {
		parameters = nil
	}
	return parameters, report.Problems()
}

func isArgos(file model.File) bool {
	found := runnable(readMain(file, &document.Report{}), "")
	return len(found) > 0 && found[0].root.TextOf("apiVersion") != ownVersion
}

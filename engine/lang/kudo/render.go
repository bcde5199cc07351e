package kudo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/parameter"
)

// Context is what a template sees.
type Context struct {
	Instance          string
	Cluster           model.Cluster
	Claim             model.Ownership
	Release           model.Release
	Plan, Phase, Step string
	// Contents has the digests of the ConfigMaps and Secrets that were applied, by their items' names. Manifest adds to it.
	Contents map[string]string
	// Env has the time and the randomness of Sprig's functions.
	Env expression.Env
}

func (c Context) render(name string) (string, error) {
	pkg := c.Release.Package
	source, found := pkg.Operator.Templates[name]
	if !found {
		return "", fmt.Errorf("%s has no templates/%s", pkg.Name, name)
	}
	functions := expression.GoTemplateFunctions(c.Env)
	functions["toYaml"] = toYAML
	parsed, err := template.New(name).Option("missingkey=error").Funcs(functions).Parse(source)
	if err != nil {
		return "", err
	}
	boundTurns(parsed)
	var out boundedText
	err = parsed.Execute(&out, map[string]any{
		"Name": c.Instance, "Namespace": c.Cluster.Namespace, "Params": c.parameters(), "Pipes": c.pipes(),
		"OperatorName": pkg.Name, "OperatorVersion": pkg.Version, "AppVersion": pkg.Operator.AppVersion,
		"PlanName": c.Plan, "PhaseName": c.Phase, "StepName": c.Step,
	})
	return string(out), err
}

type boundedText []byte

func (b *boundedText) Write(data []byte) (int, error) {
	if len(*b)+len(data) > model.MaxValueBytes {
		return 0, fmt.Errorf("the template makes more than %d MiB of text", model.MaxValueBytes>>20)
	}
	*b = append(*b, data...)
	return len(data), nil
}

// toYAML writes as KUDO's function does, which is as version 2 of the YAML library did.
func toYAML(value any) (string, error) {
	data, err := yaml.Dump(value, yaml.WithV2Defaults(), yaml.WithCompactSeqIndent(true))
	return string(data), err
}

// parameters are text, unless their type is array or map. Numbers in those are floats, as in KUDO.
func (c Context) parameters() map[string]any {
	all, values := map[string]any{}, c.Release.Values()
	for _, p := range c.Release.Package.Parameters {
		var value any = values[p.Name]
		if parameter.IsStructured(&p) {
			_ = json.Unmarshal([]byte(cmp.Or(values[p.Name], emptyValues[p.Type])), &value) // it was checked when it was set
		}
		all[p.Name] = value
	}
	return all
}

// pipes names the objects that this plan's Pipe tasks make, and for other keys, those that deploy's made.
func (c Context) pipes() map[string]string {
	pkg, names := c.Release.Package, map[string]string{}
	for _, plan := range []string{model.PlanDeploy, c.Plan} {
		for _, phase := range pkg.Plans[plan].Parts {
			for _, step := range phase.Parts {
				maker := Context{Instance: c.Instance, Plan: plan, Phase: phase.Name, Step: step.Name}
				for _, task := range step.Tasks {
					for _, file := range pkg.Operator.Tasks[task].Pipes {
						names[file.Key] = maker.pipeName(task, file)
					}
				}
			}
		}
	}
	return names
}

var notInName = regexp.MustCompile(`[^a-z0-9]`)

func (c Context) pipeName(task string, file model.PipeFile) string {
	parts := []string{c.Instance, c.Plan, c.Phase, c.Step, task, file.Key}
	for i, part := range parts {
		parts[i] = notInName.ReplaceAllString(strings.ToLower(part), "")
	}
	return strings.Join(parts, ".")
}

// documents renders a template and reads the result, which it also returns as text.
func (c Context) documents(name string) (rendered string, roots []*document.Node, err error) {
	if rendered, err = c.render(name); err != nil {
		return "", nil, err
	}
	for _, doc := range document.Read(model.File{Name: name + ", once rendered", Data: []byte(rendered), Lenient: true}) {
		if doc.Root == nil {
			return "", nil, errors.New(doc.Problems[0].String())
		}
		roots = append(roots, doc.Root)
	}
	return rendered, roots, nil
}

// ChildParameters renders a KudoOperator task's parameterFile, if it has one.
func (c Context) ChildParameters(name string) (parameters []model.Parameter, err error) {
	if name == "" {
		return nil, nil
	}
	_, roots, err := c.documents(name)
	for _, root := range roots {
		if root.Kind != document.Map {
			return nil, fmt.Errorf("%s must be a map from names to values, not %s", name, root.Kind)
		}
		for _, field := range root.Fields {
			parameters = append(parameters, model.Parameter{Name: field.Key.Text, Value: parameter.Text(field.Value, &document.Report{})})
		}
	}
	return parameters, err
}

// Package parameter holds the rules for the parameters of a package: how they
// are declared, which values they take, and how two sets of values differ.
//
// It is not promised to other modules: use package engine.
package parameter

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Written is a declaration, in a Package or in KUDO's params.yaml.
type Written struct {
	document.Place
	Name      document.Text    `key:"name"`
	Type      document.Text    `key:"type" oneOf:"string integer number boolean array map"`
	Default   *document.Node   `key:"default"`
	Enum      []*document.Node `key:"enum"`
	Required  *bool            `key:"required"`
	Immutable bool             `key:"immutable"`
	Trigger   document.Text    `key:"trigger"`
	// These only describe it to people.
	_ *document.Node `key:"description displayName group advanced hint"`
}

// Declare checks a declaration, except for its name and its trigger.
func Declare(written Written, report *document.Report) model.PackageParameter {
	p := model.PackageParameter{
		Name: written.Name.Value, Type: written.Type.Value, Trigger: written.Trigger.Value,
		Required: written.Required == nil || *written.Required, Immutable: written.Immutable,
	}
	read := func(node *document.Node) string {
		value, err := check(&p, Text(node, report))
		if structured := node.Kind == document.List || node.Kind == document.Map; structured && !IsStructured(&p) {
			report.Errorf(node, "the parameter %q is given %s; declare its type as array or map", p.Name, node.Kind)
		} else if err != nil {
			report.Errorf(node, "%v", err)
		}
		return value
	}
	var choices []string
	for _, choice := range written.Enum {
		if choice != nil {
			choices = append(choices, read(choice))
		}
	}
	p.Enum = choices
	if written.Enum != nil && choices == nil {
		report.Errorf(written.At.Key("enum"), "enum needs at least one value")
	}
	if written.Default != nil {
		p.Default = new(read(written.Default))
	}
	return p
}

// Text returns a value of a file as a parameter's text. A number keeps its spelling, so that 1.10 is not 1.1.
func Text(node *document.Node, report *document.Report) string {
	switch node.Kind {
	case document.Null:
		return ""
	case document.List, document.Map:
		return node.JSON(report)
	case document.Number:
		return node.Written()
	default:
		return node.Text
	}
}

// IsStructured reports whether the parameter's values are JSON.
func IsStructured(p *model.PackageParameter) bool { return p.Type == "array" || p.Type == "map" }

// check returns a value in its one spelling, or why the parameter does not take it.
func check(p *model.PackageParameter, text string) (string, error) {
	if text == "" && !p.Required {
		return "", nil
	}
	value, wanted := spell(p.Type, text)
	switch {
	case wanted != "":
		return "", fmt.Errorf("the parameter %q must be %s, not %.80q", p.Name, wanted, text)
	case len(p.Enum) > 0 && !slices.Contains(p.Enum, value):
		return "", fmt.Errorf("the parameter %q must be one of %s, not %.80q", p.Name, strings.Join(p.Enum, ", "), text)
	}
	return value, nil
}

// spell says what was wanted if the text is not of the type.
func spell(kind, text string) (value, wanted string) {
	switch kind {
	case "integer":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return strconv.FormatInt(n, 10), ""
		}
		return "", "a whole number"
	case "number":
		if n, err := strconv.ParseFloat(text, 64); err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return "", "a number"
		}
	case "boolean":
		if b, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(b), ""
		}
		return "", "true or false"
	case "array":
		return structure(text, document.List, "a list, such as [a, b]")
	case "map":
		return structure(text, document.Map, "a map, such as {a: 1}")
	}
	return text, ""
}

func structure(text string, kind document.Kind, description string) (value, wanted string) {
	report := &document.Report{}
	if node := document.ReadOne(model.File{Data: []byte(text)}, report); node != nil && node.Kind == kind && !report.Failed() {
		return node.JSON(report), ""
	}
	return "", description
}

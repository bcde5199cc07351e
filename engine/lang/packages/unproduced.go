package packages

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// unsafeDeletion says why an item's delete must not run, if it would build a path from an output
// that was never produced: rm -rf $DIR/x would remove /x, and cd $DIR would go home.
// A delete that may test the value is left to do so.
func (b *builder) unsafeDeletion(pkg *model.Package, item *model.PackageItem, values, outputs map[string]string) string {
	for _, variable := range slices.Sorted(maps.Keys(item.Reads)) {
		owner, output, _ := strings.Cut(strings.TrimPrefix(variable, "items."), ".outputs.")
		if _, produced := outputs[variable]; produced || values[variable] != "" || !setOf(b.in.Items).has(owner) || hasDefault(pkg, owner, output) {
			continue
		}
		if untestedPath(textOf(pkg, item.Delete, map[string]bool{}), variable) {
			return fmt.Sprintf("%s was never produced, and the delete of %s would build a path from the empty value; "+
				"have it test the value first, or remove the item by hand and use delete --force", variable, item.Name)
		}
	}
	return ""
}

func hasDefault(pkg *model.Package, item, output string) bool {
	declared := itemsOf(pkg)[item]
	if declared == nil || pkg.Base.Templates[declared.Apply.Template] == nil {
		return false
	}
	return slices.ContainsFunc(pkg.Base.Templates[declared.Apply.Template].Outputs.Parameters, func(d model.Declaration) bool {
		return "parameters."+d.Name == output && d.Default != nil
	})
}

// textOf is the JSON of a call and of the templates that it reaches.
func textOf(pkg *model.Package, call *model.Call, seen map[string]bool) string {
	template := pkg.Base.Templates[call.Template]
	if template == nil || seen[call.Template] {
		return ""
	}
	seen[call.Template] = true
	arguments, _ := json.Marshal(call.Arguments) // plain data
	body, _ := json.Marshal(template)
	text := string(arguments) + string(body)
	for inner := range (&model.Program{Templates: map[string]*model.Template{"": template}}).Calls() {
		text += textOf(pkg, inner, seen)
	}
	return text
}

// plainCommand matches commands that take a value and do not test it.
var plainCommand = regexp.MustCompile(`\b(?:echo|printf|rm|rmdir|ls|cat|cp|mv)\s[^;|\\"]*`)

// untestedPath reports whether a variable is used as a path, and nowhere in a way that may test it.
// It follows the parameters, and the variables of the environment and of a shell, that the value is given to.
func untestedPath(text, variable string) (inPath bool) {
	text = strings.NewReplacer(`\"`, "", "'", "", `\n`, "; ", `\t`, " ").Replace(text)
	for names, i := []string{variable}, 0; i < len(names); i++ {
		name := regexp.QuoteMeta(names[i])
		tag := `\{\{ *(?:inputs\.parameters\.)?` + name + ` *\}\}`
		use := `(?:` + tag + `|\$\{` + name + `\}|\$\(` + name + `\)|\$` + name + `\b)`
		handOver := regexp.MustCompile(`"name":"([^"]+)","value":"` + tag + `"|\b(\w+)=` + use + `;`)
		// With no folder, cd goes home, and find and workingDir stay where they are.
		path := regexp.MustCompile(`(?:[/*]|\b(?:cd|pushd|find) +(?:-\S* +)*|"workingDir":")` + use + `|` + use + `[/*]`)
		for _, match := range handOver.FindAllStringSubmatch(text, -1) {
			if next := match[1] + match[2]; !slices.Contains(names, next) {
				names = append(names, next)
			}
		}
		inPath = inPath || path.MatchString(text)
		rest, anyUse := path.ReplaceAllString(handOver.ReplaceAllString(text, ";"), ""), regexp.MustCompile(use)
		rest = plainCommand.ReplaceAllStringFunc(rest, func(command string) string { return anyUse.ReplaceAllString(command, "") })
		if regexp.MustCompile(`(?:[${(\[!]|parameters\.|[{=(] +)` + name + `\b|\{\{=[^}]*` + name).MatchString(rest) {
			return false
		}
	}
	return inPath
}

package survey

import (
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/expand"
	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

const (
	// unknown stands for text that only a run can tell, as it does in a pattern.
	unknown = "*"
	// A text that has more guesses than this, or a longer one, is unknown.
	maxGuesses     = 50
	maxGuessLength = 1000
)

// guesser follows parameters from where they are used to the values that a file gives them.
type guesser struct {
	program *model.Program
	// callers has the calls of each template, by its key.
	callers map[string][]caller
	// inputs remembers the values of each input, by template and name.
	inputs map[[2]string][]string
}

// caller is a call, and the key of the template that makes it.
type caller struct {
	template string
	call     *model.Call
}

func newGuesser(program *model.Program) *guesser {
	g := &guesser{program: program, callers: map[string][]caller{}, inputs: map[[2]string][]string{}}
	within := map[*model.Call]string{}
	for key, template := range program.Templates {
		one := model.Program{Templates: map[string]*model.Template{key: template}}
		for call := range one.Calls() {
			within[call] = key
		}
	}
	for call := range program.Calls() {
		g.callers[call.Template] = append(g.callers[call.Template], caller{within[call], call})
	}
	return g
}

// values returns, sorted, what a text in a template can become.
func (g *guesser) values(template, text string) []string {
	texts := []string{""}
	for _, piece := range expression.Split(text) {
		var longer []string
		for _, end := range g.piece(template, piece) {
			for _, start := range texts {
				longer = append(longer, strings.ReplaceAll(start+end, unknown+unknown, unknown))
			}
		}
		slices.Sort(longer)
		texts = slices.Compact(longer)
		if len(texts) > maxGuesses || slices.ContainsFunc(texts, func(one string) bool { return len(one) > maxGuessLength }) {
			return []string{unknown}
		}
	}
	return texts
}

func (g *guesser) piece(template string, piece expression.Piece) []string {
	if piece.Kind == expression.Literal {
		return []string{piece.Text}
	}
	variable, _ := expression.OnlyTag(piece.Text)
	if name, ok := strings.CutPrefix(variable, "workflow.parameters."); ok {
		return g.remembered("", name, func() []string { return g.declared("", g.program.Entry.Arguments, name) })
	}
	if name, ok := strings.CutPrefix(variable, "inputs.parameters."); ok && g.program.Templates[template] != nil {
		return g.remembered(template, name, func() []string { return g.input(template, name) })
	}
	return []string{unknown}
}

// remembered also ends a recursion, which adds no value to those that it starts with.
func (g *guesser) remembered(template, name string, find func() []string) []string {
	key := [2]string{template, name}
	if _, started := g.inputs[key]; !started {
		g.inputs[key] = nil
		found := find()
		if len(found) == 0 {
			found = []string{unknown}
		}
		g.inputs[key] = found
	}
	return g.inputs[key]
}

func (g *guesser) input(template, name string) (values []string) {
	callers := g.callers[template]
	defaulted := len(callers) == 0
	for _, from := range callers {
		given := from.call.Arguments.Parameters
		switch i := slices.IndexFunc(given, func(d model.Declaration) bool { return d.Name == name }); {
		case i < 0:
			defaulted = true
		case from.call.Loop != nil && given[i].Value != nil:
			values = append(values, g.looped(from, *given[i].Value)...)
		default:
			values = append(values, g.declared(from.template, from.call.Arguments, name)...)
		}
	}
	if defaulted {
		values = append(values, g.declared(template, g.program.Templates[template].Inputs, name)...)
	}
	return values
}

// looped returns what an argument of a loop can become, with each of the items that the file lists.
func (g *guesser) looped(from caller, argument string) (values []string) {
	lists := []string{from.call.Loop.Items}
	if lists[0] == "" {
		lists = g.values(from.template, from.call.Loop.Param)
	}
	for _, list := range lists {
		items, err := expand.New(model.Items{List: list})
		if err != nil || items.Len() > maxGuesses {
			return g.values(from.template, argument)
		}
		for i := range items.Len() {
			values = append(values, g.values(from.template, withItem(argument, items.At(i)))...)
		}
	}
	return values
}

func withItem(text string, item expand.Item) string {
	var filled strings.Builder
	for _, piece := range expression.Split(text) {
		variable, _ := expression.OnlyTag(piece.Text)
		key, isField := strings.CutPrefix(variable, "item.")
		switch value, found := item.Field(key); {
		case variable == "item":
			filled.WriteString(item.Text())
		case isField && found:
			filled.WriteString(value)
		default:
			filled.WriteString(piece.Text)
		}
	}
	return filled.String()
}

func (g *guesser) declared(template string, in model.Declarations, name string) []string {
	for _, d := range in.Parameters {
		switch {
		case d.Name != name:
		case len(d.Enum) > 0:
			return d.Enum
		case d.Value != nil:
			return g.values(template, *d.Value)
		case d.Default != nil && d.ConfigMap == nil && d.Expression == "":
			return g.values(template, *d.Default)
		}
	}
	return []string{unknown}
}

package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"
)

// outcome is an expression's value, with the last variable that it found missing.
type outcome struct {
	value   any
	missing error
}

func (o outcome) whyNil() error {
	return cmp.Or(o.missing, errors.New("the value is nil; give a fallback with ??"))
}

// evaluation is one run of a program. The program calls its exported methods.
type evaluation struct {
	env     Env
	reads   []*read
	missing error
	// trees keeps the maps built from the scope, for reads inside a loop.
	trees map[string]map[string]any
	// texts keeps what each read found, since a scope may have to work for it.
	texts       map[textRead]readText
	lastJSON    parsedJSON
	lastPath    parsedPath
	lastPattern compiledPattern
	budget
}

type textRead struct {
	name    string
	mention *read
}

type readText struct {
	value any
	// missing is why the value is nil.
	missing error
}

func (p *program) run(env Env) (outcome, error) {
	allowance := cmp.Or(env.Allowance, &Allowance{})
	if allowance.steps > maxStepsAllowed {
		return outcome{}, errAllowance
	}
	e := &evaluation{env: env, reads: p.reads}
	machine := vm.VM{MemoryBudget: maxAllocations}
	value, err := machine.Run(p.code, e)
	allowance.steps += min(e.steps, maxSteps) + min(e.bytes, maxDataBytes)/scannedPerStep
	if err != nil {
		return outcome{}, e.explain(oneLine(err))
	}
	if _, err := weigh(value); err != nil {
		return outcome{}, err
	}
	return outcome{value, e.missing}, nil
}

// explain adds to a failure what expr's own message leaves out.
func (e *evaluation) explain(err error) error {
	if strings.Contains(err.Error(), "on zero Value") { // reflect's words
		err = errors.New("a function got nil")
	}
	switch message := err.Error(); {
	case strings.Contains(message, "memory budget exceeded"):
		return errAllocations
	case e.missing != nil && strings.Contains(message, "nil"):
		return fmt.Errorf("%w, because of %w", err, e.missing)
	}
	return err
}

// Read returns what a path of members leads to.
func (e *evaluation) Read(index int, path ...any) (any, error) {
	mention := e.reads[index]
	var names []string
	for _, step := range path {
		name, ok := step.(string)
		if !ok {
			break
		}
		names = append(names, name)
	}
	if err := e.spendOnPath(path); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		all, err := e.everything()
		return descend(all, path, mention), err
	}
	if value, ok := e.env.Extra[names[0]]; ok {
		return descend(value, path[1:], mention), nil
	}
	name := strings.Join(names, ".")
	if isFunction(names[0]) || mention.called {
		return e.function(name)
	}
	text, err := e.readOnce(names, textRead{name, mention})
	if text.missing != nil || err != nil {
		e.missing = cmp.Or(text.missing, e.missing)
		return nil, err
	}
	return descend(text.value, path[len(names):], mention), nil
}

func (e *evaluation) spendOnPath(path []any) error {
	bytes := 0.0
	for _, step := range path {
		bytes += elementBytes + length(step)
	}
	return e.spend(scanning(bytes))
}

func (e *evaluation) readOnce(names []string, what textRead) (readText, error) {
	if text, known := e.texts[what]; known {
		return text, nil
	}
	if err := e.spend(budget{steps: lookupSteps}); err != nil {
		return readText{}, err
	}
	value, err := e.variable(what.name, what.mention.asText)
	text := readText{value: value}
	if isMissing(err) {
		err = e.tolerateMissing(names, what.mention, err)
		text = readText{missing: e.missing}
	}
	if err != nil {
		return readText{}, err
	}
	if e.texts == nil {
		e.texts = map[textRead]readText{}
	}
	e.texts[what] = text
	return text, nil
}

func descend(value any, path []any, mention *read) any {
	for _, step := range path {
		if value == nil && mention.optional {
			return nil
		}
		value = runtime.Fetch(value, step)
	}
	return value
}

// variable returns the map of the variables under name, or else its text.
// asText reverses that preference.
func (e *evaluation) variable(name string, asText bool) (any, error) {
	if asText {
		if text, err := e.env.lookup(name); !isMissing(err) {
			return text, err
		}
	}
	if tree, ok := e.trees[name]; ok {
		return tree, nil
	}
	children := e.env.names(name)
	if len(children) == 0 {
		return e.env.lookup(name)
	}
	tree := map[string]any{}
	for _, child := range children {
		var value any
		switch text, err := e.env.lookup(child); {
		case err == nil:
			value = text
		case !isMissing(err):
			return nil, fmt.Errorf("%s: %w", child, err)
		}
		plant(tree, strings.Split(strings.TrimPrefix(child, name+"."), "."), value)
	}
	if e.trees == nil {
		e.trees = map[string]map[string]any{}
	}
	e.trees[name] = tree
	return tree, nil
}

// plant puts a value into nested maps. A name with children is a map, whatever its own text.
func plant(tree map[string]any, path []string, value any) {
	for _, step := range path[:len(path)-1] {
		branch, ok := tree[step].(map[string]any)
		if !ok {
			branch = map[string]any{}
			tree[step] = branch
		}
		tree = branch
	}
	if _, ok := tree[path[len(path)-1]].(map[string]any); !ok {
		tree[path[len(path)-1]] = value
	}
}

func isMissing(err error) bool {
	return errors.Is(err, ErrAbsent) || errors.Is(err, ErrUndefined) || errors.Is(err, ErrForeign)
}

// tolerateMissing decides whether a missing variable reads as nil. Like a key that a
// map lacks, it does when its parent exists.
func (e *evaluation) tolerateMissing(path []string, mention *read, cause error) error {
	cause = fmt.Errorf("%s: %w", Excerpt(strings.Join(path, ".")), cause)
	tolerated := errors.Is(cause, ErrAbsent) || mention.optional && errors.Is(cause, ErrUndefined)
	if !tolerated && len(path) > 1 {
		parent := strings.Join(path[:len(path)-1], ".")
		switch _, err := e.env.lookup(parent); {
		case errors.Is(err, ErrAbsent):
			tolerated, cause = true, fmt.Errorf("%s: %w", parent, err)
		case err == nil:
			tolerated = true
		default:
			tolerated = len(e.env.names(parent)) > 0
		}
	}
	if !tolerated {
		return cause
	}
	e.missing = cause
	return nil
}

// roots are the top-level variables of a bare $env, since a Scope cannot list its own.
var roots = []string{"inputs", "item", "lastRetry", "node", "outputs", "pod", "retries", "steps", "tasks", "workflow"}

func (e *evaluation) everything() (map[string]any, error) {
	all := map[string]any{}
	if err := e.spend(budget{steps: lookupSteps * float64(len(roots))}); err != nil {
		return nil, err
	}
	for _, root := range roots {
		if value, err := e.variable(root, false); err == nil {
			all[root] = value
		} else if !isMissing(err) {
			return nil, err
		}
	}
	maps.Copy(all, e.env.Extra)
	return all, nil
}

// sortedKeys orders a map's keys, so that no result depends on Go's map order.
func sortedKeys(m map[string]any) []string {
	return slices.Sorted(maps.Keys(m))
}

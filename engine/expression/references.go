package expression

import (
	"errors"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Reference is a mention of a variable or a function.
type Reference struct {
	// Name is dotted. From an expression it may name a parent, such as "inputs.parameters".
	Name string
	// Kind is PlainTag, or ExpressionTag for a mention in any expression.
	Kind Kind
	// Optional is set where an expression allows for a missing value, with ??, ?. or nil.
	Optional bool
	// Called is set if it is a function that an expression calls, other than one of expr's own.
	Called bool
}

// References lists what the tags of text mention, each once and in
// order. Of a tag that holds tags, only the inner ones count. The error joins
// those of the expressions that do not compile; the rest are still listed.
func References(text string) ([]Reference, error) {
	var c collector
	c.addParts(parse(text, 0))
	return c.references, errors.Join(c.errs...)
}

// ExpressionReferences is References for a bare expression.
func ExpressionReferences(source string) ([]Reference, error) { //nolint:revive // the shorter name is for texts with tags
	if slices.ContainsFunc(Split(source), func(p Piece) bool { return p.Kind != Literal }) {
		return References(source)
	}
	var c collector
	if err := c.addExpression(source); err != nil {
		return nil, expressionError(source, err)
	}
	return c.references, nil
}

type collector struct {
	references []Reference
	seen       map[Reference]bool
	errs       []error
}

func (c *collector) add(r Reference) {
	if r.Name == "" || c.seen[r] {
		return
	}
	if c.seen == nil {
		c.seen = map[Reference]bool{}
	}
	c.seen[r] = true
	c.references = append(c.references, r)
}

func (c *collector) addParts(parts []part) {
	for _, p := range parts {
		switch {
		case p.inner != nil:
			c.addParts(p.inner)
		case p.Kind == PlainTag:
			c.add(Reference{Name: strings.TrimSpace(p.body()), Kind: PlainTag})
		case p.Kind == ExpressionTag:
			if err := c.addExpression(p.body()); err != nil {
				c.errs = append(c.errs, tagError(p, err))
			}
		}
	}
}

func (c *collector) addExpression(source string) error {
	compiled, err := compile(source)
	if err != nil {
		return err
	}
	for _, mention := range compiled.reads {
		name := mention.name()
		if root, _, _ := strings.Cut(name, "."); mention.called || !isFunction(root) {
			c.add(Reference{Name: name, Kind: ExpressionTag, Optional: mention.optional, Called: mention.called})
		}
	}
	return nil
}

// StringArguments lists the constant strings that a bare expression passes to
// the named functions. Strings that hold tags are left out.
func StringArguments(source string, functions ...string) []string {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil
	}
	var found []string
	ast.Walk(&tree.Node, visitor(func(node ast.Node) {
		call, ok := node.(*ast.CallNode)
		if !ok {
			return
		}
		if callee, ok := call.Callee.(*ast.IdentifierNode); !ok || !slices.Contains(functions, callee.Value) {
			return
		}
		for _, argument := range call.Arguments {
			if text, ok := argument.(*ast.StringNode); ok && !strings.Contains(text.Value, "{{") {
				found = append(found, text.Value)
			}
		}
	}))
	return found
}

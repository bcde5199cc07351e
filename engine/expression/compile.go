package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/optimizer"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// program is a compiled expression. Each variable in it, with the members that
// follow, has become one call of evaluation.Read, so that running it fetches
// only what it reaches.
type program struct {
	code  *vm.Program
	reads []*read
}

// read is one mention of a variable or a function.
type read struct {
	// call's arguments are the read's index, then the steps of its path.
	call *ast.CallNode
	// optional is set where the author allows for a missing value.
	optional bool
	called   bool
	// asText is set where the value is about to be parsed as JSON.
	asText bool
}

// name joins the constant steps with which the path starts.
func (r *read) name() string {
	var steps []string
	for _, node := range r.call.Arguments[1:] {
		step, ok := node.(*ast.StringNode)
		if !ok {
			break
		}
		steps = append(steps, step.Value)
	}
	return strings.Join(steps, ".")
}

func compile(source string) (*program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the expression is longer than the limit of %d bytes; name variables in it instead of nesting tags", maxSourceBytes)
	}
	config := conf.CreateNew()
	config.MaxNodes = maxSyntaxNodes
	tree, err := parser.ParseWithConfig(source, config)
	if err != nil {
		return nil, oneLine(err)
	}
	r := rewriter{locals: localsOf(&tree.Node), byCall: map[ast.Node]*read{}}
	ast.Walk(&tree.Node, &r)
	if _, err := checker.Check(tree, config); err != nil {
		return nil, oneLine(err)
	}
	if err := optimizer.Optimize(&tree.Node, config); err != nil {
		return nil, oneLine(err)
	}
	code, err := compiler.Compile(tree, config)
	if err != nil {
		return nil, oneLine(err)
	}
	return &program{code: code, reads: r.reads}, nil
}

// oneLine drops the drawing of the source that expr puts under its messages.
func oneLine(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	switch {
	case !ok:
		return err
	case located.Prev != nil:
		return located.Prev
	case located.Line > 1:
		return fmt.Errorf("%s (line %d, column %d)", Excerpt(located.Message), located.Line, located.Column+1)
	}
	return fmt.Errorf("%s (column %d)", Excerpt(located.Message), located.Column+1)
}

type visitor func(ast.Node)

func (v visitor) Visit(node *ast.Node) { v(*node) }

// localsOf finds the identifiers that a let binds.
func localsOf(root *ast.Node) map[ast.Node]bool {
	locals := map[ast.Node]bool{}
	ast.Walk(root, visitor(func(node ast.Node) {
		if let, ok := node.(*ast.VariableDeclaratorNode); ok {
			ast.Walk(&let.Expr, visitor(func(node ast.Node) {
				if id, ok := node.(*ast.IdentifierNode); ok && id.Value == let.Name {
					locals[id] = true
				}
			}))
		}
	}))
	return locals
}

// rewriter routes variables, costly work and impure builtins through the methods of
// evaluation. It sees a node after the node's children.
type rewriter struct {
	locals map[ast.Node]bool
	reads  []*read
	byCall map[ast.Node]*read
}

func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if !r.locals[n] {
			ast.Patch(node, r.startRead(n.Value))
		}
	case *ast.MemberNode:
		if found := r.byCall[n.Node]; found != nil {
			found.optional = found.optional || n.Optional
			if !n.Method || found.name() == "sprig" {
				found.call.Arguments = append(found.call.Arguments, n.Property)
				*node = found.call
			}
		}
	case *ast.ChainNode:
		if r.byCall[n.Node] != nil { // Read sees to the ?. itself
			*node = n.Node
		}
	case *ast.CallNode:
		if found := r.byCall[n.Callee]; found != nil {
			found.called = true
			r.markText(found.name(), n.Arguments)
		}
	case *ast.BinaryNode:
		r.markOptional(n)
	case *ast.BuiltinNode:
		r.markText(n.Name, n.Arguments)
		if method, ok := replacedBuiltins[n.Name]; ok {
			ast.Patch(node, callOf(method, n.Arguments...))
		}
	}
	meter(node)
}

var replacedBuiltins = map[string]string{"now": "Now", "keys": "Keys", "values": "Values", "toPairs": "Pairs"}

func (r *rewriter) startRead(root string) ast.Node {
	call := callOf("Read", &ast.IntegerNode{Value: len(r.reads)})
	if root != "$env" {
		call.Arguments = append(call.Arguments, &ast.StringNode{Value: root})
	}
	r.byCall[call] = &read{call: call}
	r.reads = append(r.reads, r.byCall[call])
	return call
}

func (r *rewriter) markText(function string, arguments []ast.Node) {
	parsesJSON := function == "jsonpath" || function == "fromJSON" || function == "sprig.fromJson"
	if parsesJSON && len(arguments) > 0 && r.byCall[arguments[0]] != nil {
		r.byCall[arguments[0]].asText = true
	}
}

func (r *rewriter) markOptional(n *ast.BinaryNode) {
	var tested ast.Node
	switch {
	case n.Operator == "??", is[*ast.NilNode](n.Right):
		tested = n.Left
	case is[*ast.NilNode](n.Left):
		tested = n.Right
	}
	if fallback, ok := tested.(*ast.BinaryNode); ok && fallback.Operator == "??" {
		tested = fallback.Right
	}
	if found := r.byCall[tested]; found != nil {
		found.optional = true
	}
}

// callOf calls a method of evaluation. It goes through $env, which no let can hide.
func callOf(method string, arguments ...ast.Node) *ast.CallNode {
	return &ast.CallNode{
		Callee:    &ast.MemberNode{Node: &ast.IdentifierNode{Value: "$env"}, Property: &ast.StringNode{Value: method}},
		Arguments: arguments,
	}
}

func is[T ast.Node](node ast.Node) bool {
	_, ok := node.(T)
	return ok
}

package expression

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"
)

var (
	// builders are the builtins that copy or multiply data.
	builders = []string{
		"concat", "fromBase64", "fromJSON", "fromPairs", "groupBy", "lower", "map", "merge", "replace", "string", "toBase64", "upper",
	}
	// glancers are those that do not go through a list or a map. Any other is taken to read all of its arguments.
	glancers = []string{"first", "get", "last", "len", "take", "type"}
	// clockwork are those that parse a time or load a zone.
	clockwork = []string{"date", "timezone"}

	comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "startsWith", "endsWith"}
)

// meter makes a node pay for the work that expr's own budget does not count:
// loops, searches, scans, copies, and values that hold one part many times.
func meter(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.ArrayNode, *ast.MapNode:
		ast.Patch(node, callOf("Built", n))
	case *ast.BinaryNode:
		meterOperator(node, n)
	case *ast.BuiltinNode:
		meterBuiltin(node, n)
	case *ast.MemberNode:
		if !n.Method {
			n.Property = charged("Glance", n.Property)
		}
	case *ast.SliceNode:
		n.Node = charged("Glance", n.Node)
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok && method.Method { // of a time
			for i := range n.Arguments {
				n.Arguments[i] = charged("Scan", n.Arguments[i])
			}
		}
	}
}

// charged passes an operand through a method of evaluation, unless making it has cost as much as reading it will.
func charged(method string, operand ast.Node) ast.Node {
	if isPaidFor(operand) {
		return operand
	}
	return callOf(method, operand)
}

func isPaidFor(operand ast.Node) bool {
	switch n := operand.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.UnaryNode:
		return true
	case *ast.BinaryNode:
		return n.Operator != "??"
	case *ast.BuiltinNode:
		return n.Name == "len" || !slices.Contains(glancers, n.Name) && !slices.ContainsFunc(n.Arguments, is[*ast.PredicateNode])
	default:
		return false
	}
}

func meterOperator(node *ast.Node, n *ast.BinaryNode) {
	pattern, isLiteral := n.Right.(*ast.StringNode)
	switch {
	case n.Operator == "+":
		ast.Patch(node, callOf("Built", n))
	case n.Operator == "in" && !isRange(n.Right): // a range becomes two comparisons
		ast.Patch(node, callOf("In", n.Left, n.Right))
	case n.Operator == "contains":
		n.Left = charged("Scan", n.Left)
	case n.Operator == "matches" && isLiteral: // expr checks it, and compiles it once
		n.Left = callOf("Searched", n.Left, &ast.FloatNode{Value: patternSize(pattern.Value)})
	case n.Operator == "matches":
		ast.Patch(node, callOf("Matches", n.Left, n.Right))
	case slices.Contains(comparisons, n.Operator) && !isPaidFor(n.Left): // it ends with the shorter operand
		n.Right = charged("Compared", n.Right)
	}
}

func isRange(node ast.Node) bool {
	operation, ok := node.(*ast.BinaryNode)
	return ok && operation.Operator == ".."
}

func meterBuiltin(node *ast.Node, n *ast.BuiltinNode) {
	at := slices.IndexFunc(n.Arguments, is[*ast.PredicateNode])
	switch {
	case at > 0:
		body := n.Arguments[at].(*ast.PredicateNode)
		if n.Name == "sortBy" || n.Name == "groupBy" {
			body.Node = charged("Scan", body.Node)
		}
		n.Arguments[0] = callOf("Loop", n.Arguments[0], &ast.FloatNode{Value: stepsOf(body)})
	case n.Name == "uniq" && len(n.Arguments) == 1:
		n.Arguments[0] = callOf("SearchEach", n.Arguments[0])
	case n.Name == "trim" && len(n.Arguments) == 2:
		ast.Patch(node, callOf("Trim", n.Arguments...))
	default:
		meterArguments(n)
	}
	if slices.Contains(builders, n.Name) {
		ast.Patch(node, callOf("Built", n))
	} else if slices.Contains(clockwork, n.Name) && len(n.Arguments) > 0 {
		n.Arguments[0] = callOf("Timed", n.Arguments[0])
	}
}

func meterArguments(n *ast.BuiltinNode) {
	method := "Scan"
	if slices.Contains(glancers, n.Name) {
		method = "Glance"
	}
	for i := range n.Arguments {
		n.Arguments[i] = charged(method, n.Arguments[i])
	}
}

// stepsOf is the price of running a loop's body once, besides what the body pays for itself.
func stepsOf(body ast.Node) float64 {
	const nodesPerStep = 16
	nodes := 0
	ast.Walk(&body, visitor(func(node ast.Node) {
		nodes++
		if text, ok := node.(*ast.StringNode); ok {
			nodes += len(text.Value) / 16
		}
	}))
	return max(1, float64(nodes)/nodesPerStep)
}

// Built pays for a new value, and returns it.
func (e *evaluation) Built(value any) (any, error) {
	return value, e.spendOn(value)
}

// Scan pays for reading all of a value, and returns it.
func (e *evaluation) Scan(value any) (any, error) {
	size, err := weigh(value)
	if err != nil {
		return nil, err
	}
	return value, e.spend(scanning(float64(size)))
}

// Glance pays for reading a text, but not a list or a map, and returns it.
func (e *evaluation) Glance(value any) (any, error) {
	text, _ := value.(string)
	return value, e.spend(scanning(float64(len(text))))
}

// Compared pays for comparing a value with another, and returns it.
func (e *evaluation) Compared(value any) (any, error) {
	const bytesPerStep = 2048
	if text, ok := value.(string); ok {
		return value, e.spend(budget{steps: float64(len(text)) / bytesPerStep})
	}
	return e.Scan(value)
}

// Timed pays for parsing a time or loading a zone, and returns its argument.
func (e *evaluation) Timed(value any) (any, error) { return value, e.spend(budget{steps: zoneSteps}) }

// In replaces the operator, whose cost depends on both operands.
func (e *evaluation) In(item, collection any) (bool, error) {
	size, err := weigh(item)
	if err != nil {
		return false, err
	}
	cost := scanning(float64(size))
	if reflect.ValueOf(collection).Kind() != reflect.Map {
		cost.steps += comparing(length(collection), float64(size)).steps
	}
	if err := e.spend(cost); err != nil {
		return false, err
	}
	return runtime.In(item, collection), nil
}

// SearchEach pays for a search of list for each of its items, and returns it.
func (e *evaluation) SearchEach(list any) (any, error) { return list, e.spend(pairwise(list)) }

// Searched pays for matching a text against a pattern of some size, and returns the text.
func (e *evaluation) Searched(text any, size float64) (any, error) {
	return text, e.spend(matching(length(text), size))
}

// Matches replaces the operator, for a pattern that is not known beforehand.
func (e *evaluation) Matches(text, pattern any) (bool, error) {
	if text == nil || pattern == nil {
		return false, nil
	}
	source := pattern.(string)
	if e.lastPattern.compiled == nil || e.lastPattern.compiled.String() != source {
		size := patternSize(source)
		if err := e.spend(compiling(source, size)); err != nil {
			return false, err
		}
		compiled, err := regexp.Compile(source)
		if err != nil {
			return false, err
		}
		e.lastPattern = compiledPattern{compiled, size}
	}
	if err := e.spend(matching(length(text)+length(pattern), e.lastPattern.size)); err != nil {
		return false, err
	}
	return e.lastPattern.compiled.MatchString(text.(string)), nil
}

// Trim replaces the builtin, which looks for each character that it cuts in all of the cutset.
func (e *evaluation) Trim(text, cutset string) (string, error) {
	if err := e.spend(trimming(text, cutset)); err != nil {
		return "", err
	}
	return strings.Trim(text, cutset), nil
}

// Loop pays for a visit to each item of list, and returns it.
func (e *evaluation) Loop(list any, stepsEach float64) (any, error) {
	return list, e.spend(budget{steps: length(list) * stepsEach})
}

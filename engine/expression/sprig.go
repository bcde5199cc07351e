package expression

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/Masterminds/sprig/v3"
)

var sprigFunctions = sync.OnceValue(sprig.GenericFuncMap)

// isImpure reports whether a Sprig function reads the environment, the network
// or randomness that we cannot supply.
func isImpure(name string) bool {
	switch name {
	case "env", "expandenv", "getHostByName", "bcrypt", "htpasswd", "encryptAES":
		return true
	}
	return strings.HasPrefix(name, "gen")
}

// sprig returns a Sprig function that pays for its work before doing it.
func (e *evaluation) sprig(name string) (any, error) {
	function := e.pureSprig(name)
	if function == nil {
		function = sprigFunctions()[name]
	}
	switch {
	case function == nil:
		return nil, fmt.Errorf("there is no function sprig.%s", Excerpt(name))
	case isImpure(name):
		return nil, fmt.Errorf("sprig.%s is not supported, since its result depends on the machine; do this in a step", name)
	}
	return func(arguments ...any) (any, error) {
		result, err := e.callSprig(name, reflect.ValueOf(function), arguments)
		if err != nil {
			return nil, fmt.Errorf("sprig.%s: %w", name, err)
		}
		return result, nil
	}, nil
}

func (e *evaluation) callSprig(name string, function reflect.Value, arguments []any) (any, error) {
	in, err := fitArguments(function.Type(), arguments)
	if err != nil {
		return nil, err
	}
	before := e.bytes
	if err := e.spendOn(arguments); err != nil {
		return nil, err
	}
	if err := e.spend(sprigReading(name, e.bytes-before)); err != nil {
		return nil, err
	}
	// The result is paid for once it is known; the forecast only has to be affordable.
	forecast, trial := sprigForecast(name, in), e.budget
	if err := trial.spend(forecast); err != nil {
		return nil, err
	}
	e.steps = trial.steps
	out := function.Call(in)
	if len(out) == 2 && !out[1].IsNil() {
		return nil, out[1].Interface().(error)
	}
	return out[0].Interface(), e.spendOn(out[0].Interface())
}

func fitArguments(function reflect.Type, arguments []any) ([]reflect.Value, error) {
	fixed := function.NumIn()
	if function.IsVariadic() {
		fixed--
	}
	if len(arguments) < fixed || len(arguments) > fixed && !function.IsVariadic() {
		return nil, fmt.Errorf("it takes %d arguments, but got %d", fixed, len(arguments))
	}
	in := make([]reflect.Value, len(arguments))
	for i, argument := range arguments {
		want := function.In(min(i, fixed))
		if i >= fixed {
			want = want.Elem()
		}
		switch v, zero := reflect.ValueOf(argument), reflect.Zero(want); {
		case argument == nil:
			in[i] = zero
		case v.Type().AssignableTo(want):
			in[i] = v
		case v.CanInt() && (zero.CanInt() || zero.CanUint() || zero.CanFloat()):
			in[i] = v.Convert(want)
		default:
			return nil, fmt.Errorf("argument %d must be %s, but is %T", i+1, want, argument)
		}
	}
	return in, nil
}

// sprigReading is the price of a call by the weight of its arguments.
func sprigReading(name string, bytes float64) budget {
	const callSteps, slowBytesPerStep = 5, 2
	switch name = strings.TrimPrefix(strings.ToLower(name), "must"); name {
	case "deepcopy", "merge", "mergeoverwrite", "addf", "add1f", "subf", "mulf", "divf":
		return budget{steps: 10*callSteps + bytes/slowBytesPerStep}
	case "dateinzone", "date_in_zone", "htmldateinzone":
		return budget{steps: zoneSteps + scanning(bytes).steps}
	default:
		return budget{steps: callSteps + 4*scanning(bytes).steps}
	}
}

// sprigForecast estimates the cost of the calls whose work can far exceed their arguments.
func sprigForecast(name string, in []reflect.Value) budget {
	number := func(i int) float64 { return float64(in[i].Int()) }
	size := func(i int) float64 { return length(in[i].Interface()) }
	weight := func(i int) float64 {
		bytes, _ := weigh(in[i].Interface())
		return float64(bytes)
	}
	count := func(i int, part string) float64 { return float64(strings.Count(in[i].String(), part)) }
	switch strings.TrimPrefix(strings.ToLower(name), "must") {
	case "repeat":
		return budget{bytes: number(0) * size(1)}
	case "indent", "nindent":
		return budget{bytes: number(0) * (count(1, "\n") + 1)}
	case "randalpha", "randalphanum", "randascii", "randnumeric", "randbytes":
		return budget{steps: number(0)}
	case "until":
		return budget{steps: math.Abs(number(0))}
	case "untilstep":
		return budget{steps: rangeLength(number(0), number(1), number(2))}
	case "seq":
		switch len(in) {
		case 1:
			return budget{steps: rangeLength(1, number(0), 1)}
		case 2:
			return budget{steps: rangeLength(number(0), number(1), 1)}
		case 3:
			return budget{steps: rangeLength(number(0), number(2), number(1))}
		}
	case "replace":
		return budget{bytes: count(2, in[0].String()) * size(1)}
	case "regexreplaceall", "regexreplaceallliteral":
		cost, matches := findingAll(in[0].String(), in[1].String())
		cost.bytes = matches*size(2) + count(2, "$")*size(1)
		return cost
	case "regexfindall", "regexsplit":
		cost, _ := findingAll(in[0].String(), in[1].String())
		return cost
	case "regexmatch", "regexfind":
		pattern := patternSize(in[0].String())
		return budget{steps: compiling(in[0].String(), pattern).steps + matching(size(1), pattern).steps}
	case "trimall":
		return trimming(in[1].String(), in[0].String())
	case "wrapwith":
		return budget{bytes: size(2) / max(number(0), 1) * size(1)}
	case "join":
		return budget{bytes: size(0) * size(1)}
	case "split", "splitlist":
		return budget{steps: count(1, in[0].String())}
	case "uniq":
		return pairwise(in[0].Interface())
	case "without":
		return comparing(size(0)*float64(len(in)), weight(0)/max(size(0), 1))
	case "derivepassword": // runs scrypt
		return budget{steps: maxSteps / 10}
	}
	return budget{}
}

func rangeLength(start, stop, step float64) float64 {
	if max(math.Abs(start), math.Abs(stop))+math.Abs(step) > math.MaxInt64/2 {
		return math.Inf(1) // Sprig's counter could wrap around and never stop
	}
	return math.Abs(stop-start) / max(math.Abs(step), 1)
}

// GoTemplateFunctions returns Sprig's functions for one rendering of a Go template. They
// take time and randomness from env, share one budget, and reach nothing outside.
func GoTemplateFunctions(env Env) map[string]any {
	e, functions := &evaluation{env: env}, map[string]any{}
	for name := range sprigFunctions() {
		function, err := e.sprig(name)
		if err != nil {
			function = func(...any) (any, error) { return nil, err }
		}
		functions[name] = function
	}
	return functions
}

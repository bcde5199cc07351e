package jinja

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

var comparisons = map[string]func(a, b Value) bool{
	"==":     equal,
	"!=":     func(a, b Value) bool { return !equal(a, b) },
	"<":      func(a, b Value) bool { return compare(a, b) < 0 },
	"<=":     func(a, b Value) bool { return compare(a, b) <= 0 },
	">":      func(a, b Value) bool { return compare(a, b) > 0 },
	">=":     func(a, b Value) bool { return compare(a, b) >= 0 },
	"in":     func(a, b Value) bool { return contains(b, a) },
	"not in": func(a, b Value) bool { return !contains(b, a) },
}

func (s *Session) operate(sign string, a, b Value) Value {
	x, xIsNumber := number(a)
	y, yIsNumber := number(b)
	switch {
	case sign == "~", sign == "+" && is[string](a) && is[string](b):
		return Text(a) + Text(b)
	case sign == "+" && is[[]Value](a) && is[[]Value](b):
		return append(elements(a), elements(b)...)
	case sign == "-" && is[moment](a) && is[moment](b):
		return a.(moment).since(b.(moment))
	case sign == "%" && is[string](a):
		return percentFormat(Text(a), b)
	case sign == "*" && is[int](a) && !yIsNumber:
		return s.repeat(b, asInt(a))
	case sign == "*" && is[int](b) && !xIsNumber:
		return s.repeat(a, asInt(b))
	case !xIsNumber || !yIsNumber:
		failf("%s %s %s is not possible; convert one, for example with | int or | string", typeName(a), sign, typeName(b))
	case y == 0 && (sign == "/" || sign == "//" || sign == "%"):
		failf("division by zero")
	case !is[float64](a) && !is[float64](b) && sign != "/" && (sign != "**" || y >= 0):
		return operateOnInts(sign, asInt(a), asInt(b))
	}
	return operateOnFloats(sign, x, y)
}

func (s *Session) repeat(v Value, times int) Value {
	times = min(max(times, 0), math.MaxInt32)
	if text, ok := v.(string); ok {
		checkSize(len(text) * times)
		return strings.Repeat(text, times)
	}
	s.charge(length(v) * times * 4)
	return slices.Repeat(elements(v), times)
}

func operateOnInts(sign string, a, b int) int {
	x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
	switch sign {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		x.Exp(x, big.NewInt(int64(min(b, 64+b%2))), nil)
	default:
		quotient, rest := a/b, a%b
		if rest != 0 && (rest < 0) != (b < 0) {
			quotient, rest = quotient-1, rest+b
		}
		if sign == "%" {
			return rest
		}
		return quotient
	}
	if !x.IsInt64() {
		failf("%d %s %d does not fit in 64 bits", a, sign, b)
	}
	return int(x.Int64())
}

func operateOnFloats(sign string, x, y float64) float64 {
	switch sign {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "//":
		return math.Floor(x / y)
	case "%":
		return x - y*math.Floor(x/y)
	}
	return math.Pow(x, y)
}

// groupFields name the two items of each pair that groupby gives.
var groupFields = []string{"grouper", "list"}

// item is of.key and of[key].
func item(of, key Value) Value {
	if is[Undefined](key) {
		return key
	}
	var value Value
	var found bool
	switch of := of.(type) {
	case Undefined:
		return of
	case *Dict:
		value, found = of.Get(key)
	case namespace:
		value, found = of.Get(key)
	case Lazy:
		value, found = of.Get(key)
	case object:
		value, found = of.field(key)
	case []Value, string:
		items := elements(of)
		if i, ok := key.(int); ok && i >= -len(items) && i < len(items) {
			return items[(i+len(items))%len(items)]
		}
		if i := slices.Index(groupFields, Text(key)); i >= 0 && len(items) == len(groupFields) && is[[]Value](items[1]) {
			return items[i]
		}
	}
	if !found {
		return Undefined{fmt.Sprintf("object of type '%s' has no attribute %.80s", typeName(of), repr(key))}
	}
	return value
}

// setItem puts a changed copy of a container in its place.
func setItem(f *frame, of expr, key, v Value) {
	switch container := of.eval(f).(type) {
	case namespace:
		container.Set(key, v)
	case []Value:
		changed := slices.Clone(container)
		changed[(asInt(key)+len(changed))%len(changed)] = v
		of.set(f, changed)
	default:
		of.set(f, f.paid(asDict(container).With(NewDict(key, v))))
	}
}

func slice(of Value, bounds []Value) Value {
	if is[Undefined](of) {
		return of
	}
	items, step := elements(of), 1
	if bounds[2] != nil {
		step = max(min(asInt(bounds[2]), math.MaxInt32), math.MinInt32)
	}
	low, high := 0, len(items)
	from, to := low, high
	if step < 0 {
		low, high = -1, high-1
		from, to = high, low
	} else if step == 0 {
		failf("the step of a slice cannot be 0")
	}
	for i, end := range []*int{&from, &to} {
		if bounds[i] != nil {
			*end = asInt(bounds[i])
			if *end < 0 {
				*end += len(items)
			}
			*end = min(max(*end, low), high)
		}
	}
	taken := []Value{}
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		taken = append(taken, items[i])
	}
	if is[string](of) {
		return join(taken, "")
	}
	return taken
}

func join(items []Value, separator string) string {
	texts, size := make([]string, len(items)), 0
	for i, item := range items {
		texts[i] = Text(item)
		size += len(texts[i]) + len(separator)
		checkSize(size)
	}
	return strings.Join(texts, separator)
}

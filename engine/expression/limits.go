package expression

import (
	"fmt"
	"reflect"
)

// The limits of one expression.
const (
	maxSourceBytes = 1 << 20
	maxSyntaxNodes = 10_000
	// maxAllocations is expr's memory budget, which counts elements and the growth of strings.
	maxAllocations = 4_000_000
	// maxSteps bounds its time. A step is one turn of a simple loop, or as much other work.
	maxSteps = 5_000_000
	// maxStepsAllowed bounds the time of the expressions that share an Allowance.
	maxStepsAllowed = 2 * maxSteps
	// maxDataBytes bounds a result, and all that is built on the way to it.
	maxDataBytes = 128 << 20
	// elementBytes is what an element of a list or a map weighs besides its content.
	elementBytes  = 16
	maxValueDepth = 1000
	// For the price of one step, a search passes so many elements, and a scan so much of a value's weight.
	comparisonsPerStep = 25
	scannedPerStep     = 80
	// zoneSteps is the price of loading a time zone.
	zoneSteps = 50
	// lookupSteps is the price of asking the scope for a variable.
	lookupSteps = 20
)

var (
	errAllocations = fmt.Errorf("it builds more than the limit of %d elements or characters; do this work in a step", maxAllocations)
	errSteps       = fmt.Errorf("it loops, scans or matches more than the limit of %d steps; do this work in a step", maxSteps)
	errAllowance   = fmt.Errorf("the expressions before it have used the limit of %d steps; do their work in a step", maxStepsAllowed)
	errData        = fmt.Errorf("it handles more than the limit of %d MiB; do this work in a step", maxDataBytes>>20)
	errDepth       = fmt.Errorf("a value contains itself, or is nested deeper than the limit of %d", maxValueDepth)
)

// budget counts what an evaluation has used. Its sums are floats, which cannot overflow.
type budget struct {
	steps, bytes float64
}

func (b *budget) spend(cost budget) error {
	b.steps += max(cost.steps, 0)
	b.bytes += max(cost.bytes, 0)
	switch {
	case b.steps > maxSteps:
		return errSteps
	case b.bytes > maxDataBytes:
		return errData
	}
	return nil
}

func (b *budget) spendOn(value any) error {
	size, err := weigh(value)
	if err != nil {
		return err
	}
	return b.spend(budget{steps: 1, bytes: float64(size)})
}

// Allowance bounds what several evaluations may cost together. The zero value is unspent.
type Allowance struct{ steps float64 }

func scanning(bytes float64) budget { return budget{steps: 1 + bytes/scannedPerStep} }

// comparing is the price of so many comparisons between values of some weight.
func comparing(comparisons, weight float64) budget {
	const plainWeight = 128
	return budget{steps: comparisons * max(1, weight/plainWeight) / comparisonsPerStep}
}

// pairwise is the price of comparing each item of a list with every other.
func pairwise(list any) budget {
	items := length(list)
	size, _ := weigh(list)
	return comparing(items*items/2+items, float64(size)/max(items, 1))
}

func trimming(text, cutset string) budget {
	return scanning(float64(len(text))*(1+float64(len(cutset))/16) + float64(len(cutset)))
}

func length(value any) float64 {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.String:
		return float64(v.Len())
	default:
		return 0
	}
}

// weigh measures a value as it would be printed, where a shared part counts each time.
func weigh(value any) (size int, err error) {
	var add func(v reflect.Value, depth int)
	add = func(v reflect.Value, depth int) {
		if depth > maxValueDepth {
			err = errDepth
			return
		}
		switch v.Kind() {
		case reflect.Interface:
			add(v.Elem(), depth)
			return
		case reflect.String:
			size += v.Len()
		case reflect.Slice, reflect.Array:
			if v.Type().Elem().Kind() == reflect.Int { // a range
				size += v.Len() * elementBytes
				break
			}
			for i := 0; i < v.Len() && err == nil; i++ {
				add(v.Index(i), depth+1)
			}
		case reflect.Map:
			for entry := v.MapRange(); err == nil && entry.Next(); {
				add(entry.Key(), depth+1)
				add(entry.Value(), depth+1)
			}
		default:
		}
		size += elementBytes
		if size > maxDataBytes {
			err = errData
		}
	}
	add(reflect.ValueOf(value), 0)
	return size, err
}

package jinja

import (
	"errors"
	"fmt"
)

var errInternal = errors.New("stile could not evaluate the template; please report it")

// fault carries an error up to the package's edge, where guard returns it.
type fault struct{ error }

func failf(format string, args ...any) { panic(fault{fmt.Errorf(format, args...)}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(fault{err})
	}
	return value
}

func guard[T any](f func() T) (value T, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case fault:
			err = caught.error
		default: // it would recur on every load, and so keep the run from ever ending
			err = fmt.Errorf("%w: %v", errInternal, caught)
		}
	}()
	return f(), nil
}

// orUndefined turns the use of something undefined into an undefined result, which a default can replace.
func orUndefined(f func() Value) Value {
	value, err := guard(f)
	if u, ok := errors.AsType[Undefined](err); ok {
		return u
	}
	return must(value, err)
}

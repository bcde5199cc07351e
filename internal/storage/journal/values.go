package journal

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/record"
)

const (
	// largeValueBytes is where a blob gets cheaper than the table for a value that is used once.
	largeValueBytes = 16 << 10
	// marker starts the stand-in for a value, before its hash. A value that
	// itself starts so is set aside too, whatever its size.
	marker = "\x00blob:"
	// encoded starts the name of a value's blob if that is in the codec's format. In version 1 it was the bare value.
	encoded = "encoded/"
	// transfers bounds the blobs that are read or written at once.
	transfers = 16
)

// largeValues keeps each large value of a run once, as a blob and in memory,
// however many nodes it is passed to.
type largeValues struct {
	storage  record.Storage
	prefix   string
	standIns map[string]string // by value
	values   map[string]string // by stand-in
}

func newLargeValues(storage record.Storage, id model.RunID) *largeValues {
	return &largeValues{storage, id.BlobPrefix() + "values/", map[string]string{}, map[string]string{}}
}

func (l *largeValues) key(standIn string) string {
	return l.prefix + strings.TrimPrefix(standIn, marker)
}

// setAside stores the large values, and returns changes that have stand-ins for them.
func (l *largeValues) setAside(ctx context.Context, changes model.Changes) (model.Changes, error) {
	var puts errgroup.Group
	puts.SetLimit(transfers)
	changes = replaceValues(changes, func(value string) string {
		if len(value) < largeValueBytes && !strings.HasPrefix(value, marker) {
			return value
		}
		standIn, stored := l.standIns[value]
		if !stored {
			data, err := codec.Seal(ctx, l.storage.Key, &value)
			standIn = marker + encoded + codec.Hash(data)
			l.standIns[value], l.values[standIn] = standIn, value
			puts.Go(func() error {
				if err != nil {
					return err
				}
				return l.storage.Blobs.Put(ctx, l.key(standIn), bytes.NewReader(data))
			})
		}
		return standIn
	})
	return changes, puts.Wait()
}

// restore undoes setAside.
func (l *largeValues) restore(ctx context.Context, changes model.Changes) (model.Changes, error) {
	var gets errgroup.Group
	gets.SetLimit(transfers)
	fetched, hasStandIns := map[string]*string{}, false
	replaceValues(changes, func(text string) string {
		if !strings.HasPrefix(text, marker) {
			return text
		}
		hasStandIns = true
		if _, known := l.values[text]; !known && fetched[text] == nil {
			value := new(string)
			fetched[text] = value
			gets.Go(func() error { return l.fetch(ctx, text, value) })
		}
		return text
	})
	if err := gets.Wait(); err != nil || !hasStandIns {
		return changes, err
	}
	for standIn, value := range fetched {
		l.standIns[*value], l.values[standIn] = standIn, *value
	}
	return replaceValues(changes, func(text string) string {
		if strings.HasPrefix(text, marker) {
			return l.values[text]
		}
		return text
	}), nil
}

func (l *largeValues) fetch(ctx context.Context, standIn string, value *string) error {
	data, err := codec.GetByHash(ctx, l.storage.Blobs, l.key(standIn))
	if err == nil && strings.HasPrefix(standIn, marker+encoded) {
		return codec.Open(ctx, l.storage.Key, data, value)
	}
	*value = string(data)
	return err
}

// replaceValues maps every value in the changes. It copies only what it alters,
// since the changes point into the run's state.
func replaceValues(changes model.Changes, replace func(string) string) model.Changes {
	parameters := func(list []model.Parameter) ([]model.Parameter, bool) {
		return replaceEach(list, func(p model.Parameter) (model.Parameter, bool) {
			value := replace(p.Value)
			return model.Parameter{Name: p.Name, Value: value}, value != p.Value
		})
	}
	outputs := func(o *model.Outputs) (altered bool) {
		o.Parameters, altered = parameters(o.Parameters)
		if o.Result != nil {
			if result := replace(*o.Result); result != *o.Result {
				o.Result, altered = new(result), true
			}
		}
		return altered
	}
	changes.Created, _ = replaceEach(changes.Created, func(original *model.Node) (*model.Node, bool) {
		n := *original
		inputs, altered := parameters(n.Inputs.Parameters)
		n.Inputs.Parameters = inputs
		if outputs(&n.Status.Outputs) || altered {
			return new(n), true
		}
		return original, false
	})
	changes.Updated, _ = replaceEach(changes.Updated, func(u model.Update) (model.Update, bool) {
		altered := outputs(&u.Status.Outputs)
		return u, altered
	})
	changes.Globals.Parameters, _ = parameters(changes.Globals.Parameters)
	return changes
}

func replaceEach[T any](list []T, replace func(T) (T, bool)) (_ []T, altered bool) {
	for i, element := range list {
		if element, ok := replace(element); ok {
			if !altered {
				list, altered = slices.Clone(list), true
			}
			list[i] = element
		}
	}
	return list, altered
}

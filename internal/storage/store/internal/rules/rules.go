// Package rules holds what every store checks, so that a laptop refuses
// whatever DynamoDB would.
package rules

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

const maxNameBytes = 1000

// NewVersion returns a Version that no other write has.
func NewVersion() store.Version {
	var random [12]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return store.Version(base64.RawURLEncoding.EncodeToString(random[:]))
}

// Run checks a run's id.
func Run(run model.RunID) error { return name("run id", string(run)) }

// Entry checks the arguments of Append.
func Entry(run model.RunID, entry store.Entry) error {
	if entry.Seq == 0 || entry.Seq > math.MaxInt64 {
		return fmt.Errorf("a journal counts from 1, and has no entry %d", entry.Seq)
	}
	return errors.Join(Run(run), name("write id", entry.WriteID), data(entry.Data))
}

// Item checks the arguments of Post.
func Item(run model.RunID, item store.Item) error {
	return errors.Join(ItemIDs(run, item.ID), data(item.Data))
}

// ItemIDs checks the arguments of Discard.
func ItemIDs(run model.RunID, ids ...string) error {
	for _, id := range ids {
		if err := name("inbox item's id", id); err != nil {
			return err
		}
	}
	return Run(run)
}

// Key checks a record's key.
func Key(key store.Key) error {
	return errors.Join(name("record's kind", key.Kind), name("record's name", key.Name))
}

// Record checks the argument of Put.
func Record(record store.Record) error { return errors.Join(Key(record.Key), data(record.Data)) }

// Query checks the argument of List.
func Query(query store.Query) error {
	if query.Limit < 0 {
		return fmt.Errorf("the limit is %d; give a positive one, or 0 for all", query.Limit)
	}
	return errors.Join(name("record's kind", query.Kind), text("prefix", query.Prefix), text("name to list after", query.After))
}

func name(what, value string) error {
	if value == "" {
		return fmt.Errorf("the %s is empty", what)
	}
	return text(what, value)
}

func text(what, value string) error {
	switch {
	case len(value) > maxNameBytes:
		return fmt.Errorf("the %s %.40q... has %d bytes; the limit is %d", what, value, len(value), maxNameBytes)
	case !utf8.ValidString(value):
		return fmt.Errorf("the %s %q is not valid UTF-8", what, value)
	}
	return nil
}

func data(data []byte) error {
	if len(data) > store.MaxDataBytes {
		return fmt.Errorf("%d bytes are too many to store in one piece; the limit is %d", len(data), store.MaxDataBytes)
	}
	return nil
}

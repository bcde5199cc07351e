package store

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
)

// Every store makes these checks, so that a laptop refuses whatever DynamoDB would.

const maxNameBytes = 1000

// NewVersion returns a Version that no other write has.
func NewVersion() Version {
	var random [12]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return Version(base64.RawURLEncoding.EncodeToString(random[:]))
}

// CheckRun checks a run's id.
func CheckRun(run model.RunID) error { return name("run id", string(run)) }

// CheckEntry checks the arguments of Append.
func CheckEntry(run model.RunID, entry Entry) error {
	if entry.Seq == 0 || entry.Seq > math.MaxInt64 {
		return fmt.Errorf("a journal counts from 1, and has no entry %d", entry.Seq)
	}
	return errors.Join(CheckRun(run), name("write id", entry.WriteID), data(entry.Data))
}

// CheckItem checks the arguments of Post.
func CheckItem(run model.RunID, item Item) error {
	return errors.Join(CheckItemIDs(run, item.ID), data(item.Data))
}

// CheckItemIDs checks the arguments of Discard.
func CheckItemIDs(run model.RunID, ids ...string) error {
	for _, id := range ids {
		if err := name("inbox item's id", id); err != nil {
			return err
		}
	}
	return CheckRun(run)
}

// CheckKey checks a record's key.
func CheckKey(key Key) error {
	return errors.Join(name("record's kind", key.Kind), name("record's name", key.Name))
}

// CheckRecord checks the argument of Put.
func CheckRecord(record Record) error { return errors.Join(CheckKey(record.Key), data(record.Data)) }

// CheckQuery checks the argument of List.
func CheckQuery(query Query) error {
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
	if len(data) > MaxDataBytes {
		return fmt.Errorf("%d bytes are too many to store in one piece; the limit is %d", len(data), MaxDataBytes)
	}
	return nil
}

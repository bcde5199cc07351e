// Package expand turns a loop's source into items and batches, and gathers the
// items' outputs, as Argo Workflows does.
//
// It is not promised to other modules: use package engine.
package expand

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// ErrTooMany means that a loop has more items than a run may have nodes.
var ErrTooMany = errors.New("too many items")

var errOverLimit = fmt.Errorf("%w: the limit is %d for a loop; give each item a share of the work", ErrTooMany, model.MaxNodes)

// maxSequenceItemBytes bounds what a sequence's format makes of a number.
const maxSequenceItemBytes = 4096

// List is the items of a loop. It never changes.
type List struct {
	length int
	// elements are the items of a JSON list, as parts of its text.
	elements []string
	// start, step and format make the items of a sequence.
	start, step int64
	format      string
}

// New reads a JSON list or a sequence whose tags have been filled.
func New(items model.Items) (*List, error) {
	if items.Sequence != nil {
		return newSequence(*items.Sequence)
	}
	text := strings.TrimSpace(items.List)
	if text == "null" { // how Go programs print a list with no items
		return &List{}, nil
	}
	if !strings.HasPrefix(text, "[") {
		return nil, fmt.Errorf(`a loop needs a JSON list such as ["a", "b"], but got %q`, expression.Excerpt(text))
	}
	if !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("a loop needs a JSON list, but got %q: %w", expression.Excerpt(text), json.Unmarshal([]byte(text), new(any)))
	}
	var elements []string
	for element := range elementsOf(text) {
		if len(elements) == model.MaxNodes {
			return nil, errOverLimit
		}
		elements = append(elements, element)
	}
	return &List{length: len(elements), elements: elements}, nil
}

// Len is the number of items.
func (l *List) Len() int { return l.length }

// At returns the item at index i, which must be below Len.
func (l *List) At(i int) Item {
	if l.step == 0 {
		return Item{l.elements[i]}
	}
	return Item{marshal(fmt.Sprintf(l.format, int(l.start+int64(i)*l.step)))}
}

// elementsOf yields the elements of a valid JSON list, without copying them.
func elementsOf(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		depth, start, quoted := 0, 1, false
		for i := 1; i < len(list); i++ {
			switch c := list[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case quoted:
			case depth == 0 && (c == ',' || c == ']'):
				if element := strings.TrimSpace(list[start:i]); element == "" || !yield(element) {
					return
				}
				start = i + 1
			case c == '[' || c == '{':
				depth++
			case c == ']' || c == '}':
				depth--
			}
		}
	}
}

func newSequence(s model.Sequence) (*List, error) {
	if (s.Count == "") == (s.End == "") {
		return nil, errors.New("withSequence needs either count or end")
	}
	start, startErr := integer("start", s.Start)
	end, endErr := integer("end", s.End)
	count, countErr := integer("count", s.Count)
	if err := cmp.Or(startErr, endErr, countErr); err != nil {
		return nil, err
	}
	l := &List{start: start, step: 1, format: cmp.Or(s.Format, "%d")}
	if s.End != "" {
		if end < start {
			l.step = -1
		}
		distance := uint64(max(start, end)) - uint64(min(start, end))
		count = int64(min(distance, model.MaxNodes)) + 1
	}
	switch {
	case count < 0:
		return nil, fmt.Errorf("withSequence has the negative count %d; to count down, give start and end", count)
	case count > model.MaxNodes:
		return nil, errOverLimit
	case count > 0 && l.step > 0 && start+(count-1) < start:
		return nil, errors.New("withSequence runs past the largest 64-bit integer")
	case len(l.format) > maxSequenceItemBytes || len(l.At(0).json) > maxSequenceItemBytes:
		return nil, fmt.Errorf("the format of withSequence makes items longer than the limit of %d bytes", maxSequenceItemBytes)
	}
	l.length = int(count)
	return l, nil
}

func integer(field, text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(cmp.Or(text, "0")), 10, 64)
	switch {
	case field == "count" && errors.Is(err, strconv.ErrRange) && n > 0:
		return 0, errOverLimit
	case err != nil:
		return 0, fmt.Errorf("the %s of withSequence must be a 64-bit whole number, but is %q", field, expression.Excerpt(text))
	}
	return n, nil
}

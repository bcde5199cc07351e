package condition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
)

// maxJoinedBytes bounds what the + of a condition may copy in all.
const maxJoinedBytes = 1 << 30

// checkCost refuses a condition that could take long. All but + and matching read each operand once.
func checkCost(tokens []token) error {
	bytes, joins := 0, 0
	for _, t := range tokens {
		bytes += len(t.text)
		if t.is("+") {
			joins++
		}
	}
	if joins*bytes > maxJoinedBytes {
		return fmt.Errorf("it joins more than the limit of %d MiB of text; do this work in a step", maxJoinedBytes>>20)
	}
	for i, t := range tokens {
		if t.is("=~", "!~") {
			if err := checkMatch(tokens[i+1:], bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMatch prices the pattern that some tokens start with as if it met all of the condition's text.
func checkMatch(rest []token, bytes int) error {
	const shortText = 64 << 10
	if rest[0].value != nil && (len(rest) == 1 || !rest[1].is("+")) {
		return expression.CheckMatch(rest[0].text, bytes)
	}
	// The pattern is put together, so only its parts are known.
	if bytes > shortText {
		return errors.New("with a pattern that is put together, the limit is 64 KiB of text; write the pattern as one value")
	}
	var parts strings.Builder
	for _, t := range rest {
		if t.value != nil {
			parts.WriteString(t.text)
		}
	}
	return expression.CheckMatch(parts.String(), bytes)
}

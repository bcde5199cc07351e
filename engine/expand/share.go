package expand

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/stile-workflows/stile/engine/expression"
)

// Rounding says which way a percentage goes when it is not a whole count.
type Rounding int

// The ways to round.
const (
	RoundUp Rounding = iota
	RoundDown
)

var shareSyntax = regexp.MustCompile(`^(?:(\d{1,30})|(\d{1,30}(?:\.\d{1,30})?|\.\d{1,30}) *%)$`)

// Share reads a count ("3") or a percentage of total ("12.5%"). It may exceed total.
func Share(text string, total int, r Rounding) (int, error) {
	n, _, err := share(text, total, r)
	return n, err
}

// share also reports whether the number was above zero before rounding.
func share(text string, total int, r Rounding) (n int, positive bool, err error) {
	match := shareSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, false, fmt.Errorf("%q must be a count such as 3 or a percentage such as 30%%, and not negative", expression.Excerpt(text))
	}
	exact, _ := new(big.Rat).SetString(match[1] + match[2])
	positive = exact.Sign() > 0
	if match[2] != "" {
		exact.Mul(exact, big.NewRat(int64(total), 100))
	}
	whole := new(big.Int).Quo(exact.Num(), exact.Denom())
	if !whole.IsInt64() || whole.Int64() >= math.MaxInt32 {
		return math.MaxInt32, positive, nil
	}
	n = int(whole.Int64())
	if r == RoundUp && !exact.IsInt() {
		n++
	}
	return n, positive, nil
}

// Batches cuts total items by the sizes of `serial`, and returns the exclusive
// end of each serial group. The last size repeats; with no sizes there is one serial group.
func Batches(sizes []string, total int, r Rounding) (ends []int, err error) {
	counts := make([]int, len(sizes))
	for i, size := range sizes {
		n, positive, err := share(size, total, r)
		if err != nil {
			return nil, fmt.Errorf("serial: %w", err)
		}
		if !positive {
			return nil, fmt.Errorf("serial: a batch needs at least 1 item, but the size is %q", size)
		}
		counts[i] = max(n, 1)
	}
	if len(counts) == 0 {
		counts = []int{total}
	}
	for end := 0; end < total; {
		end += min(counts[min(len(ends), len(counts)-1)], total-end)
		ends = append(ends, end)
	}
	return ends, nil
}

package expression

import (
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Go matches in time proportional to the text, times the size of the compiled pattern at worst.
const (
	matchWorkPerStep = 50
	maxPatternBytes  = 64 << 10
)

type compiledPattern struct {
	compiled *regexp.Regexp
	size     float64
}

// patternSize is about the number of instructions that a pattern compiles to. A bad pattern has none.
func patternSize(pattern string) float64 {
	if len(pattern) > maxPatternBytes {
		return math.Inf(1)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	switch {
	case err != nil:
		return 0
	case parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0 && len(parsed.Rune) < 100:
		return 1 // it is looked for as plain text
	default:
		return instructions(parsed)
	}
}

func instructions(re *syntax.Regexp) float64 {
	size := 1.0
	if re.Op == syntax.OpLiteral {
		size = float64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= float64(max(re.Min, re.Max, 1))
	}
	return size
}

func compiling(pattern string, size float64) budget {
	return budget{steps: 10*float64(len(pattern)) + 2*size}
}

func matching(bytes, size float64) budget {
	return budget{steps: 1 + (bytes+1)*max(size, 4)/matchWorkPerStep}
}

// CheckMatch refuses to match so many bytes against a pattern if that would cost more than an expression may.
func CheckMatch(pattern string, bytes int) error {
	size := patternSize(pattern)
	return new(budget).spend(budget{steps: compiling(pattern, size).steps + matching(float64(bytes), size).steps})
}

// findingAll is the price of finding every match, and their number. Each search
// may read on to the end of the text before it settles for a short match.
func findingAll(pattern, text string) (cost budget, matches float64) {
	size, bytes := patternSize(pattern), float64(len(text))
	cost.steps = compiling(pattern, size).steps + matching(bytes, size).steps
	if cost.steps > maxSteps {
		return cost, 0
	}
	first, err := regexp.Compile(pattern)
	if err != nil {
		return cost, 0
	}
	// A later search starts at the character before, which \b and ^ look at.
	later, err := regexp.Compile(`(?s:.)(` + pattern + `)`)
	if err != nil { // the pattern ends within \Q
		later, err = regexp.Compile(`(?s:.)(` + pattern + `\E)`)
	}
	if err != nil {
		return budget{steps: math.Inf(1)}, 0
	}
	for re, from := first, 0; cost.steps <= maxSteps; re = later {
		reader := strings.NewReader(text[from:])
		found := re.FindReaderIndex(reader)
		if found == nil {
			break
		}
		matches++
		cost.steps += matching(float64(len(text)-from-reader.Len()), size).steps
		end := from + found[1]
		_, width := utf8.DecodeLastRuneInString(text[:end])
		if re == later && end-width == from { // the match is empty, so the next starts a character on
			width = 0
		}
		from = end - width
	}
	return cost, matches
}

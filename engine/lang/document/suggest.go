package document

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns `; did you mean "x"?` for the candidate that is nearest to a
// misspelt word, or "" if none is near.
func Suggest(word string, candidates iter.Seq[string]) string {
	if len(word) > maxExcerptRunes {
		return ""
	}
	best, least := "", math.MaxInt
	for candidate := range candidates {
		distance, near := distanceOf(word, candidate)
		if near && (distance < least || distance == least && candidate < best) {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Suggest is the function Suggest until the report is full, since a search for
// each of very many problems would take quadratic time.
func (r *Report) Suggest(word string, candidates iter.Seq[string]) string {
	if r.errors+r.warnings > maxProblems {
		return ""
	}
	return Suggest(word, candidates)
}

// distanceOf allows a slip in every third letter, not counting the parts of a dotted name that agree.
// What a name lies below is not near it.
func distanceOf(word, candidate string) (distance int, near bool) {
	if word == candidate || strings.HasPrefix(word, candidate+".") {
		return 0, false
	}
	for {
		head, rest, dotted := strings.Cut(word, ".")
		if !dotted || !strings.HasPrefix(candidate, head+".") {
			break
		}
		word, candidate = rest, candidate[len(head)+1:]
	}
	allowed := min((len(word)+2)/3, len(word)-1, 4)
	if max(len(candidate)-len(word), len(word)-len(candidate)) > allowed {
		return 0, false
	}
	distance = levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(candidate)))) {
		distance = 1 // two letters are swapped
	}
	return distance, distance <= allowed
}

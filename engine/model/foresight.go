package model

import (
	"regexp"
	"slices"
	"strings"
)

// A pass that foresees computes with values that only a real run can know. Each
// is a placeholder inside ordinary text, so that it travels wherever a value does.
// The delimiters are Unicode's noncharacters, and mean nothing to any other pass.
const (
	unknownOpen   = "\ufdd0"
	unknownSource = "\ufdd1"
	unknownClose  = "\ufdd2"
)

var placeholder = regexp.MustCompile(unknownOpen + "([^" + unknownClose + "]*)" + unknownClose)

// Unknown returns the placeholder for a value that is derived from the
// placeholders in some texts, or with none, for one that is its own source.
func Unknown(name string, from ...string) string {
	name = ShowUnknown(name)
	sources := UnknownSources(from...)
	if len(sources) == 0 {
		sources = []string{name}
	}
	return unknownOpen + name + unknownSource + strings.Join(sources, unknownSource) + unknownClose
}

// HasUnknown reports whether a text holds a placeholder.
func HasUnknown(text string) bool { return strings.Contains(text, unknownOpen) }

// UnknownSources lists, each once, what the placeholders in some texts wait for.
func UnknownSources(texts ...string) []string {
	var sources []string
	for _, text := range texts {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			sources = append(sources, strings.Split(match[1], unknownSource)[1:]...)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// ShowUnknown writes each placeholder as its name, in ‹angles›.
func ShowUnknown(text string) string {
	if !HasUnknown(text) {
		return text
	}
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(match, unknownOpen), unknownSource)
		return "‹" + name + "›"
	})
}

// Doubt is a decision about a node that a foreseeing pass had to leave open.
type Doubt struct {
	Node NodeID
	Kind DoubtKind
	// Text is what was to be decided, with its placeholders.
	Text string
	// Count is the number of items, for DoubtLength.
	Count int
}

// DoubtKind says what was left open, and how the pass went on.
type DoubtKind string

// The kinds of doubt.
const (
	DoubtWhen      DoubtKind = "when"      // the node ran
	DoubtDepends   DoubtKind = "depends"   // the node ran
	DoubtHandler   DoubtKind = "handler"   // the hook or the rescue ran
	DoubtItems     DoubtKind = "items"     // one unknown item stands for all
	DoubtTarget    DoubtKind = "target"    // all of the DAG ran
	DoubtTemplate  DoubtKind = "template"  // the call was not expanded
	DoubtRecursion DoubtKind = "recursion" // the call was not expanded
	DoubtLength    DoubtKind = "length"    // only the loop's first items ran
)

package jinja

import (
	"iter"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// instructionsInStep is how much matching counts as one step of an evaluation.
	instructionsInStep = 4
	// maxLookBehind is how many bytes a look-behind may span.
	maxLookBehind = 256
	// maxChoices and maxTried bound the memory of a match.
	maxChoices = 4 << 20
	maxTried   = 8 << 20
)

// matcher searches one text by backtracking.
type matcher struct {
	*pattern
	session *Session
	text    string
	// slots has the start and the end of each group, or -1, and then where each choice of the program was last made.
	slots []int
	// trail leads back through the choices that were made, and the slots that were set since.
	trail []trailEntry
	// tried marks each instruction at each position, since what failed there once would fail again.
	// It is nil if the text is too long for it, or a back-reference makes that untrue.
	tried []bool
	work  int
}

// trailEntry is an instruction to try at a position, or else a slot to set back to it.
type trailEntry struct {
	isChoice  bool
	index, at int32
}

// matches yields a matcher at each match, as Python's finditer finds them.
func (p *pattern) matches(s *Session, text string) iter.Seq[*matcher] {
	return func(yield func(*matcher) bool) {
		m := &matcher{pattern: p, session: s, text: text, slots: slices.Repeat([]int{-1}, 2*len(p.kinds)+len(p.program.Inst))}
		width := len(p.program.Inst)
		if size := width * (len(text) + 1); size <= maxTried && !p.refersBack() {
			s.charge(size / 64)
			m.tried = make([]bool, size)
		}
		for start, lastEmpty := 0, -1; start <= len(text); {
			end := m.run(p.program.Start, start, 0, func(end int) bool { return end != lastEmpty })
			if end < 0 {
				_, size := m.runeAt(start)
				start += max(size, 1)
				continue
			}
			m.slots[0], m.slots[1] = start, end
			if !yield(m) {
				return
			}
			if end == start {
				lastEmpty = end
			}
			m.reset()
			if m.tried != nil {
				clear(m.tried[end*width:][:width])
			}
			start = end
		}
	}
}

// captured returns what a group of the program matched, or nil.
func (m *matcher) captured(group int) Value {
	if start, end := m.slots[2*group], m.slots[2*group+1]; 0 <= start && start <= end {
		return m.text[start:end]
	}
	return nil
}

// run goes from an instruction to the end of a group, and returns the first position there that is accepted, or -1.
func (m *matcher) run(pc, at, group int, accepts func(end int) bool) int {
	for floor := len(m.trail); ; {
		m.work++
		if m.work%instructionsInStep == 0 {
			m.session.charge(1)
		}
		switch {
		case group == 0 && m.isRepeat(pc, at):
			at = -1
		case !m.ends(pc, group):
			pc, at = m.step(pc, at)
		case accepts(at):
			return at
		default:
			at = -1
		}
		if at < 0 {
			pc, at = m.backtrack(floor)
			if at < 0 {
				return -1
			}
		}
	}
}

func (m *matcher) isRepeat(pc, at int) (repeat bool) {
	if i := at*len(m.program.Inst) + pc; m.tried != nil {
		repeat, m.tried[i] = m.tried[i], true
	}
	return repeat
}

// step returns the next instruction and position. The position is -1 if the text does not fit.
func (m *matcher) step(pc, at int) (int, int) {
	switch inst := &m.program.Inst[pc]; inst.Op {
	case syntax.InstFail:
		return 0, -1
	case syntax.InstNop:
	case syntax.InstAlt, syntax.InstAltMatch:
		slot := 2*len(m.kinds) + pc
		if m.slots[slot] == at { // a loop has come round with nothing matched
			return 0, -1
		}
		m.set(slot, at)
		m.push(trailEntry{true, int32(inst.Arg), int32(at)})
	case syntax.InstEmptyWidth:
		before, width := utf8.DecodeLastRuneInString(m.text[:at])
		if width == 0 {
			before = -1
		}
		if after, _ := m.runeAt(at); !inst.MatchEmptyWidth(before, after) {
			return 0, -1
		}
	case syntax.InstCapture:
		if m.kinds[inst.Arg/2] != "" {
			return m.stepOverSpecial(pc, at)
		}
		m.set(int(inst.Arg), at)
	default:
		r, width := m.runeAt(at)
		if width == 0 || !inst.MatchRune(r) {
			return 0, -1
		}
		at += width
	}
	return int(m.program.Inst[pc].Out), at
}

func (m *matcher) runeAt(at int) (r rune, width int) {
	if at == len(m.text) {
		return -1, 0
	}
	return utf8.DecodeRuneInString(m.text[at:])
}

// stepOverSpecial is step for a look-around or a back-reference, which starts at pc.
func (m *matcher) stepOverSpecial(pc, at int) (int, int) {
	group, inside := int(m.program.Inst[pc].Arg/2), int(m.program.Inst[pc].Out)
	found, kind, floor := false, m.kinds[group], len(m.trail)
	switch kind {
	case ahead, notAhead:
		found = m.run(inside, at, group, func(int) bool { return true }) >= 0
	case behind, notBehind:
		for start := at; start >= max(at-maxLookBehind, 0) && !found; start-- {
			found = (start == len(m.text) || utf8.RuneStart(m.text[start])) && m.run(inside, start, group, func(end int) bool { return end == at }) >= 0
		}
	default:
		earlier, matched := m.captured(m.group(strings.TrimPrefix(kind, refersTo))).(string)
		m.session.charge(breadth(earlier))
		found = matched && strings.HasPrefix(m.text[at:], earlier)
		at += len(earlier)
	}
	// The groups that it captured stay, but its choices are final.
	m.trail = m.trail[:floor+len(slices.DeleteFunc(m.trail[floor:], func(e trailEntry) bool { return e.isChoice }))]
	for _, e := range m.trail[floor:] {
		if int(e.index) >= 2*len(m.kinds) {
			m.slots[e.index] = -1
		}
	}
	if found == (kind == notAhead || kind == notBehind) {
		return 0, -1
	}
	for !m.ends(pc, group) {
		pc++
	}
	return int(m.program.Inst[pc].Out), at
}

func (m *matcher) push(e trailEntry) {
	if len(m.trail) == maxChoices {
		panic(fault{errTooCostly})
	}
	m.trail = append(m.trail, e)
}

func (m *matcher) set(slot, at int) {
	m.push(trailEntry{false, int32(slot), int32(m.slots[slot])})
	m.slots[slot] = at
}

// backtrack returns to the latest choice above a floor of the trail. The position is -1 if there is none.
func (m *matcher) backtrack(floor int) (pc, at int) {
	for len(m.trail) > floor {
		e := m.trail[len(m.trail)-1]
		m.trail = m.trail[:len(m.trail)-1]
		if e.isChoice {
			return int(e.index), int(e.at)
		}
		m.slots[e.index] = int(e.at)
	}
	return 0, -1
}

func (m *matcher) reset() {
	for len(m.trail) > 0 {
		m.backtrack(0)
	}
}

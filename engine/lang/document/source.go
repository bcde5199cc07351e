package document

import (
	"strings"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/texts"
)

// source is a file's text, as UTF-8 with Unix line ends.
type source struct {
	rules Rules
	// lenient is model.File's.
	lenient bool
	name    string
	text    string
	lines   []string // split when the first problem needs one
}

func (s *source) load(data []byte, report *Report) bool {
	if len(data) > maxFileBytes {
		report.Errorf(s.at(0, 0), "the file is larger than the limit of %d MiB; move bulky data into an artifact", maxFileBytes>>20)
		return false
	}
	s.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(texts.Decode(data))
	// Files that were joined with cat keep a byte order mark at the start of a line.
	s.text = strings.ReplaceAll(s.text, "\n\ufeff", "\n")
	if strings.Count(s.text, "\n")+strings.Count(s.text, ",") > maxSeparators {
		report.Errorf(s.at(0, 0), "the file has more than the limit of %d lines and commas; move bulky data into an artifact", maxSeparators)
		return false
	}
	for offset, r := range s.text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(s.text[offset:], "\ufffd"):
			report.Errorf(s.atOffset(offset), "byte 0x%02X is not UTF-8; save the file as UTF-8", s.text[offset])
			return false
		case r == 0:
			report.Errorf(s.atOffset(offset), "the file holds a zero byte, as UTF-16 with no byte order mark does; save it as UTF-8")
			return false
		case r < ' ' && r != '\n' && r != '\t':
			report.Errorf(s.atOffset(offset), `the control character %U is not allowed; remove it, or write "\x%02X" inside double quotes`, r, r)
			return false
		}
	}
	return true
}

func (s *source) at(line, column int) *Node {
	return &Node{source: s, line: line, column: column}
}

func (s *source) atOffset(offset int) *Node {
	before := s.text[:offset]
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return s.at(strings.Count(before, "\n")+1, utf8.RuneCountInString(lastLine)+1)
}

func (s *source) allLines() []string {
	if s.lines == nil {
		s.lines = strings.Split(s.text, "\n")
	}
	return s.lines
}

// line returns the text of a line, counted from 1.
func (s *source) line(number int) string {
	if lines := s.allLines(); number >= 1 && number <= len(lines) {
		return lines[number-1]
	}
	return ""
}

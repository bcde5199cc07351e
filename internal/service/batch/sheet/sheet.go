// Package sheet reads a table of parameters from CSV, TSV or JSON Lines, as
// spreadsheets and people save them. It refuses what can be read in two ways.
package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/texts"
)

// MaxRows bounds a batch.
const MaxRows = 1_000_000

// Row is one set of parameters, and the line on which it starts. An empty cell and a null give no parameter.
type Row struct {
	Line       int
	Parameters []model.Parameter
}

var parameterName = regexp.MustCompile(`^[-a-zA-Z0-9_]+$`)

// CanName reports whether a parameter may have this name.
func CanName(name string) bool { return parameterName.MatchString(name) }

// Read returns a file's rows, or none if any problem is an error. names are the
// template's parameters, by which the header and the separator are recognized.
func Read(file model.File, names []string) ([]Row, []model.Problem) {
	r := &reader{file: file.Name, names: names}
	switch text := unfence(r.decode(file.Data)); {
	case r.failed:
	case strings.TrimSpace(text) == "":
		r.errorf(0, "the file is empty")
	case jsonStart.MatchString(text):
		r.readJSON(jsonComment.ReplaceAllString(text, ""))
	default:
		r.readDelimited(text)
	}
	if len(r.rows) == 0 && !r.failed {
		r.errorf(0, "the file has no rows of values")
	}
	if r.failed {
		return nil, r.problems
	}
	return r.rows, r.problems
}

type reader struct {
	file     string
	names    []string
	rows     []Row
	problems []model.Problem
	failed   bool
}

// add reports whether there is room for more rows.
func (r *reader) add(row Row) bool {
	if len(r.rows) == MaxRows {
		r.errorf(row.Line, "the file has more than the limit of %d rows; split it", MaxRows)
		return false
	}
	r.rows = append(r.rows, row)
	return true
}

// maxProblems keeps a fault that every row has from filling the screen.
const maxProblems = 10

func (r *reader) hasEnough() bool { return r.failed && len(r.problems) >= maxProblems }

func (r *reader) errorf(line int, format string, args ...any) {
	if !r.hasEnough() {
		r.problems = append(r.problems, model.Problem{File: r.file, Line: line, Column: min(line, 1), Message: fmt.Sprintf(format, args...)})
	}
	r.failed = true
}

func (r *reader) warnf(line int, format string, args ...any) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, model.Problem{File: r.file, Line: line, Column: min(line, 1), Warning: true, Message: fmt.Sprintf(format, args...)})
	}
}

// decode returns the file's text, with Unix line ends.
func (r *reader) decode(data []byte) string {
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(texts.Decode(data))
	// Files that were joined keep a byte order mark at the start of a line, and DOS ends one with Ctrl-Z.
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\n\ufeff", "\n"), "\x1a")
	if strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0") {
		r.errorf(0, "this is a workbook or an archive; save the sheet as CSV")
	} else if i := strings.IndexByte(text, 0); i >= 0 {
		r.errorf(lineAt(text, i), "the file holds a zero byte, so it is not UTF-8; save it as CSV in UTF-8, "+
			"or name its encoding, as in --encoding utf-16le")
	} else if i := strings.IndexRune(text, utf8.RuneError); i >= 0 {
		r.errorf(lineAt(text, i), "this line is not UTF-8, or has lost a character; save the file as CSV in UTF-8, "+
			"or name its encoding, as in --encoding windows-1252")
	}
	return text
}

var (
	openingFence = regexp.MustCompile("^\\s*```\\w*[ \t]*\n")
	// remark ends a heading such as "amount (USD)".
	remark = regexp.MustCompile(`\s*(\(.*\)|\[.*\])$`)
)

// unfence removes the marks of a Markdown code block, and keeps the numbers of the lines.
func unfence(text string) string {
	opening := openingFence.FindString(text)
	if inside, closed := strings.CutSuffix(strings.TrimRight(text[len(opening):], " \t\n"), "\n```"); opening != "" && closed {
		return strings.Repeat("\n", strings.Count(opening, "\n")) + inside
	}
	return text
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// trim removes white space, and the invisible characters that come with pasted text.
func trim(text string) string {
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' || c == '\u200b' })
}

// parameterFor returns the template's parameter that a heading means: the one
// with its spelling, or else the only one with its letters and digits.
func (r *reader) parameterFor(heading string) (name string, known bool) {
	heading = trim(heading)
	if slices.Contains(r.names, heading) {
		return heading, true
	}
	folded := fold(remark.ReplaceAllString(heading, ""))
	alike := slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return folded == "" || fold(name) != folded })
	if len(alike) == 1 {
		return alike[0], true
	}
	return heading, false
}

func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || strings.ContainsRune("-_.#:*", c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// listNames is for a message.
func (r *reader) listNames() string {
	if len(r.names) == 0 {
		return "it has none"
	}
	return strings.Join(r.names, ", ")
}

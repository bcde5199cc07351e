package model

import "fmt"

// File is an input file's name and bytes.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
	// Lenient makes its unknown fields and repeated keys warnings, as --strict=false does.
	Lenient bool `json:"lenient,omitempty"`
}

// Problem is an error or a warning about a place in a file.
type Problem struct {
	File string `json:"file,omitempty"`
	// Line and Column count from 1, and are 0 if the problem has no place.
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	// Excerpt is the text of the line.
	Excerpt string `json:"excerpt,omitempty"`
}

func (p Problem) String() string {
	severity := "error"
	if p.Warning {
		severity = "warning"
	}
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d:%d: %s: %s", p.File, p.Line, p.Column, severity, p.Message)
	case p.File != "":
		return fmt.Sprintf("%s: %s: %s", p.File, severity, p.Message)
	default:
		return severity + ": " + p.Message
	}
}

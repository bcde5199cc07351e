package document

import "github.com/stile-workflows/stile/engine/model"

// The limits on one file.
const (
	maxFileBytes = 8 << 20
	// maxSeparators bounds the values of a dense file before the parser has made them all.
	maxSeparators = 500_000
	maxDepth      = 200
	// What aliases add to a file is bounded in values and in bytes of text.
	maxAliasValues = 1_000_000
	maxAliasBytes  = 32 << 20
	// mapWeight is what a map counts for, since it is decoded into a struct with room for all its fields.
	mapWeight = 10
)

// Document is one document of a file.
type Document struct {
	// Root is nil if the document could not be read. No other follows it then.
	Root *Node
	// Problems are those found while reading it.
	Problems []model.Problem
}

// Rules say whose reading of YAML to follow.
type Rules uint8

// Under Python's rules y and n are text, merged keys come before a map's own,
// and a repeated key is only a warning: it keeps its first place and takes its last value.
const (
	kubernetes Rules = iota
	Python
)

// Read returns the documents of a YAML or JSON file, without the empty ones.
func Read(file model.File) []Document { return kubernetes.Read(file) }

// ReadOne reads a file of one document. It returns nil for an empty or unreadable file.
func ReadOne(file model.File, report *Report) *Node { return kubernetes.ReadOne(file, report) }

// Read is the function of that name, under these rules.
func (r Rules) Read(file model.File) []Document {
	var report Report
	src := &source{name: file.Name, rules: r, lenient: file.Lenient}
	if !src.load(file.Data, &report) {
		return []Document{{Problems: report.Problems()}}
	}
	if documents, ok := readJSON(src); ok {
		return documents
	}
	return readYAML(src)
}

// ReadOne is the function of that name, under these rules.
func (r Rules) ReadOne(file model.File, report *Report) *Node {
	documents := r.Read(file)
	for _, document := range documents {
		report.Add(document.Problems...)
	}
	if len(documents) == 0 {
		return nil
	}
	if len(documents) > 1 && documents[1].Root != nil {
		report.Errorf(documents[1].Root, "a second document starts here, but this file may hold only one")
	}
	return documents[0].Root
}

// ReadLines reads a file that is not YAML, in any of the encodings that Read takes. It returns a string for each line.
func ReadLines(file model.File, report *Report) []*Node {
	src := &source{name: file.Name}
	if !src.load(file.Data, report) {
		return nil
	}
	lines := make([]*Node, len(src.allLines()))
	for i, text := range src.allLines() {
		lines[i] = src.at(i+1, 1)
		lines[i].Kind, lines[i].Text = String, text
	}
	return lines
}

func reportTooDeep(at *Node, report *Report) {
	report.Errorf(at, "values are nested deeper than the limit of %d levels", maxDepth)
}

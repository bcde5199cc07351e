package api

import (
	"cmp"
	"unicode/utf8"

	"github.com/stile-workflows/stile/engine/model"
)

// unnamedFile is what messages call a file that has no name.
const unnamedFile = "workflow"

// Source is a file in a request.
type Source struct {
	Name    string `json:"name,omitempty" doc:"What messages call it."`
	Text    string `json:"text,omitempty" doc:"Its YAML or JSON."`
	Data    []byte `json:"data,omitempty" doc:"In place of text, if that is not UTF-8."`
	Lenient bool   `json:"lenient,omitempty" doc:"Make its unknown fields and repeated keys warnings, as --strict=false does."`
}

// SourceOf is a file as it is sent. It is nil for none.
func SourceOf(file model.File) *Source {
	switch {
	case file.Name == "" && len(file.Data) == 0:
		return nil
	case utf8.Valid(file.Data):
		return &Source{Name: file.Name, Text: string(file.Data), Lenient: file.Lenient}
	default:
		return &Source{Name: file.Name, Data: file.Data, Lenient: file.Lenient}
	}
}

// SourcesOf is SourceOf for each.
func SourcesOf(files []model.File) (sources []Source) {
	for _, file := range files {
		if source := SourceOf(file); source != nil {
			sources = append(sources, *source)
		}
	}
	return sources
}

func (s *Source) file() model.File {
	if s == nil {
		return model.File{}
	}
	return model.File{Name: cmp.Or(s.Name, unnamedFile), Data: append([]byte(s.Text), s.Data...), Lenient: s.Lenient}
}

func files(sources []Source) (files []model.File) {
	for _, source := range sources {
		files = append(files, source.file())
	}
	return files
}

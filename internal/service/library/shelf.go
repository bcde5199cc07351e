package library

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// shelf reads each document at most once, when the compiler first asks for it.
type shelf struct {
	*Library
	ctx context.Context // The compiler, which does no I/O, has none to pass.
	err error
	// files has an empty file for a document that is not stored.
	files map[string]model.File
	names map[string][]string
	used  []model.File
}

// Shelf implements runs.Library.
func (l *Library) Shelf(ctx context.Context) runs.Shelf { return l.shelf(ctx) }

func (l *Library) shelf(ctx context.Context) *shelf {
	return &shelf{Library: l, ctx: ctx, files: map[string]model.File{}, names: map[string][]string{}}
}

func (s *shelf) Err() error { return s.err }

func (s *shelf) Find(kind, name string) (model.File, bool) {
	return s.first(candidates(kind+"/"+name, kinds))
}

func (s *shelf) Template(name string) (model.File, error) {
	file, found := s.first(candidates(name, templateKinds))
	if !found && s.err == nil {
		return file, notStored(name)
	}
	return file, s.err
}

func (s *shelf) first(keys []string) (model.File, bool) {
	for _, key := range keys {
		if _, asked := s.files[key]; !asked && s.err == nil {
			row, err := s.documents.Get(s.ctx, key)
			s.files[key] = model.File{Name: key, Data: row.Value.Source, Lenient: row.Value.Lenient}
			if err == nil {
				s.used = append(s.used, s.files[key])
			} else if !errors.Is(err, store.ErrNotFound) {
				s.err = err
			}
		}
		if file := s.files[key]; file.Data != nil {
			return file, true
		}
	}
	return model.File{}, false
}

func (s *shelf) Names(kind string) []string {
	if _, asked := s.names[kind]; !asked && s.err == nil {
		var records []store.Record
		records, s.err = s.store.List(s.ctx, store.Query{Kind: recordKind, Prefix: kind + "/"})
		s.names[kind] = nil
		for _, r := range records {
			s.names[kind] = append(s.names[kind], strings.TrimPrefix(r.Name, kind+"/"))
		}
	}
	return s.names[kind]
}

// Freeze returns a submission that holds copies of all the stored documents that
// it can reach, so that it compiles the same later, and lists its parameters.
func (l *Library) Freeze(ctx context.Context, submission runs.Submission) (runs.Submission, []model.Declaration, error) {
	shelf := l.shelf(ctx)
	submission, err := submission.WithFile(shelf)
	if err != nil {
		return submission, nil, err
	}
	shelf.used = nil
	parameters := argo.Parameters(submission.File, argo.Options{Entrypoint: submission.Entrypoint, Library: submission.Library, Stored: shelf})
	submission.Library = slices.Concat(submission.Library, shelf.used)
	return submission, parameters, shelf.err
}

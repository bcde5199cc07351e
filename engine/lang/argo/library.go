package argo

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Shelf holds stored documents, which are fetched only when a workflow names them.
type Shelf interface {
	// Find returns the file that holds a document and nothing else.
	Find(kind, name string) (file model.File, found bool)
	// Names lists the documents of a kind.
	Names(kind string) []string
}

// catalog holds documents by kind and name. The first of a name wins.
type catalog struct {
	byName map[[2]string]*manifest
	// names has those of each kind, in order.
	names map[string][]string
}

func (c *catalog) add(manifests []*manifest) {
	if c.byName == nil {
		c.byName, c.names = map[[2]string]*manifest{}, map[string][]string{}
	}
	for _, m := range manifests {
		if m.name != "" && c.get(m.kind, m.name) == nil {
			c.byName[[2]string{m.kind, m.name}], c.names[m.kind] = m, append(c.names[m.kind], m.name)
		}
	}
}

func (c *catalog) get(kind, name string) *manifest { return c.byName[[2]string{kind, name}] }

// offered holds the documents of Options. It reads a file only when those before it lack an answer.
type offered struct {
	catalog
	unread     []model.File
	unreadable []model.Problem
	stored     Shelf
}

func newOffered(options Options) *offered {
	return &offered{unread: options.Library, stored: options.Stored}
}

func (o *offered) read(file model.File) {
	for _, doc := range document.Read(file) {
		if doc.Root == nil {
			o.unreadable = append(o.unreadable, doc.Problems...)
		} else {
			o.add(manifestsOf(doc))
		}
	}
}

func (o *offered) readNext() {
	o.read(o.unread[0])
	o.unread = o.unread[1:]
}

func (o *offered) find(kind, name string) *manifest {
	for o.get(kind, name) == nil && len(o.unread) > 0 {
		o.readNext()
	}
	if o.get(kind, name) == nil && o.stored != nil {
		if file, found := o.stored.Find(kind, name); found {
			o.read(file)
		}
	}
	return o.get(kind, name)
}

// list names the documents of a kind, without fetching the stored ones. A name may come twice.
func (o *offered) list(kind string) []string {
	for len(o.unread) > 0 {
		o.readNext()
	}
	if o.stored == nil {
		return o.names[kind]
	}
	return slices.Concat(o.names[kind], o.stored.Names(kind))
}

// library finds the documents that a file names: its own, and else those that are offered.
type library struct {
	own     catalog
	offered *offered
	// borrowed has the offered documents that were found.
	borrowed map[string]*document.Node
}

func newLibrary(own []*manifest, offered *offered) *library {
	l := &library{offered: offered, borrowed: map[string]*document.Node{}}
	l.own.add(own)
	return l
}

func (l *library) find(kind, name string) *manifest {
	if m := l.own.get(kind, name); m != nil {
		return m
	}
	m := l.offered.find(kind, name)
	if m != nil {
		l.borrowed[kind+"/"+name] = m.root
	}
	return m
}

// digest is that of a file's documents, and of those that it has borrowed.
func (l *library) digest(own []*manifest) string {
	roots := each(own, func(m *manifest) *document.Node { return m.root })
	for _, name := range slices.Sorted(maps.Keys(l.borrowed)) {
		roots = append(roots, l.borrowed[name])
	}
	return document.Digest(roots)
}

func (l *library) names(kind string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.own.names[kind], l.offered.list(kind)))))
}

// matching returns the documents that a name can be once any tags in it are filled.
func (l *library) matching(kind, pattern string) (found []*manifest) {
	names, matches := []string{pattern}, matcher(pattern)
	if hasTags(pattern) {
		names = slices.DeleteFunc(l.names(kind), func(name string) bool { return !matches(name) })
	}
	for _, name := range names {
		if m := l.find(kind, name); m != nil {
			found = append(found, m)
		}
	}
	return found
}

// absence says that a document is not there, and what may be done about it.
func (l *library) absence(kind, name string, report *document.Report) string {
	advice := report.Suggest(name, slices.Values(l.names(kind)))
	switch {
	case kind == syntax.KindTemplate && l.find(syntax.KindClusterTemplate, name) != nil:
		advice = "; for the ClusterWorkflowTemplate of that name, add clusterScope: true"
	case kind == syntax.KindClusterTemplate && l.find(syntax.KindTemplate, name) != nil:
		advice = "; for the WorkflowTemplate of that name, remove clusterScope"
	case advice == "" && l.offered.stored != nil:
		advice = "; add it to this file, offer its folder with --templates, or store it with stile template create"
	case advice == "":
		advice = "; add it to this file, or offer its folder with --templates"
	}
	if len(l.offered.unreadable) > 0 {
		advice += fmt.Sprintf(" (a file could not be read: %s)", l.offered.unreadable[0])
	}
	return fmt.Sprintf("%s %q is not found%s", kind, name, advice)
}

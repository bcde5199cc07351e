package client

import (
	"context"
	"strings"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/library"
	"github.com/stile-workflows/stile/internal/model"
)

// Templates has the methods of library.Library.
type Templates struct{ Client *Client }

// Create lints and stores the documents in files.
func (t Templates) Create(ctx context.Context, files []model.File, replace bool) (library.Templates, error) {
	body := api.TemplateFiles{Files: api.SourcesOf(files), Replace: replace}
	return call[library.Templates](ctx, t.Client, to(api.CreateTemplates).withBody(body))
}

// List returns a page of the stored documents.
func (t Templates) List(ctx context.Context, after string) (library.Templates, error) {
	return call[library.Templates](ctx, t.Client, to(api.ListTemplates).withQuery("continue", after))
}

// Get returns a stored document.
func (t Templates) Get(ctx context.Context, name string) (library.Template, error) {
	return call[library.Template](ctx, t.Client, toTemplate(api.GetTemplate, name))
}

// Delete removes a stored document.
func (t Templates) Delete(ctx context.Context, name string) error {
	return t.Client.do(ctx, toTemplate(api.DeleteTemplate, name))
}

func toTemplate(route api.Route, name string) request {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		kind, bare = "", name
	}
	return to(route, bare).withQuery("kind", kind)
}

package client

import (
	"context"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/library"
)

// Templates implements service.Interface.
func (c *Client) Templates() service.Templates { return templates{c} }

type templates struct{ client *Client }

func (t templates) Create(ctx context.Context, files []model.File, replace bool) (library.Templates, error) {
	body := api.TemplateFiles{Files: api.SourcesOf(files), Replace: replace}
	return call[library.Templates](ctx, t.client, to(api.CreateTemplates).withBody(body))
}

func (t templates) List(ctx context.Context, after string) (library.Templates, error) {
	return call[library.Templates](ctx, t.client, to(api.ListTemplates).withQuery("continue", after))
}

func (t templates) Get(ctx context.Context, name string) (library.Template, error) {
	return call[library.Template](ctx, t.client, toTemplate(api.GetTemplate, name))
}

func (t templates) Delete(ctx context.Context, name string) error {
	return t.client.do(ctx, toTemplate(api.DeleteTemplate, name))
}

func toTemplate(route api.Route, name string) request {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		kind, bare = "", name
	}
	return to(route, bare).withQuery("kind", kind)
}

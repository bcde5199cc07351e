package api

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

func (s *server) documentRoutes() {
	handle(s, GetOpenAPI, func(context.Context, *struct{}) (*body[any], error) { return reply[any](s.huma.OpenAPI(), nil) })
}

func newHuma(mux *http.ServeMux) huma.API {
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "stile", Version: "1", Description: "Run Argo Workflows files, look at runs, and change them."},
			Components: &huma.Components{
				Schemas: huma.NewMapRegistry("#/components/schemas/", schemaNamer()),
				SecuritySchemes: map[string]*huma.SecurityScheme{
					"bearer": {Type: "http", Scheme: "bearer", Description: "The token of stile serve, or a JWT for a stack that takes them."},
					"sigv4":  {Type: "apiKey", In: "header", Name: "Authorization", Description: "AWS Signature Version 4, for the service execute-api."},
				},
			},
		},
		Formats: huma.DefaultFormats, DefaultFormat: "application/json", RejectUnknownQueryParameters: true,
	})
}

// schemaNamer puts the package's name before that of a type whose own is taken.
func schemaNamer() func(reflect.Type, string) string {
	holders := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		name := huma.DefaultSchemaNamer(t, hint)
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || t.Name() == "" {
			return name
		}
		if holder, taken := holders[name]; taken && holder != t {
			from := path.Base(t.PkgPath())
			return strings.ToUpper(from[:1]) + from[1:] + name
		}
		holders[name] = t
		return name
	}
}

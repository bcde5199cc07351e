package client

import (
	"context"
	"net/http"

	"github.com/stile-workflows/stile/internal/api"
)

// Stack returns what the endpoint admits, if it is a stack on AWS.
func (c *Client) Stack(ctx context.Context) (api.Stack, error) {
	return call[api.Stack](ctx, c, request{method: http.MethodGet, path: route("stack"), repeatable: true})
}

package client

import (
	"context"

	"github.com/stile-workflows/stile/internal/api"
)

// Stack returns what the endpoint admits, if it is a stack on AWS.
func (c *Client) Stack(ctx context.Context) (api.Stack, error) {
	return call[api.Stack](ctx, c, to(api.GetStack))
}

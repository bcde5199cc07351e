package client

import (
	"context"
	"net/http"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/instance"
	"github.com/stile-workflows/stile/internal/service"
)

// Instances returns those of the endpoint.
func (c *Client) Instances() instance.API { return instances{c} }

type instances struct{ *Client }

func (c instances) Change(ctx context.Context, r instance.Request) (instance.Receipt, error) {
	mends := len(r.Files)+len(r.Parameters)+len(r.Unset) > 0
	moves := len(r.Cluster.Command)+len(r.Host.Mounts)+len(r.Host.Entrypoints)+len(r.Host.Volumes) > 0 ||
		r.Host.Runtime != "" || r.Cluster.Namespace != ""
	req := request{method: http.MethodPut, path: route("instances", r.Name), query: query("dryRun", r.DryRun)}
	switch {
	case mends && (r.Force || r.Plan != ""):
		return instance.Receipt{}, service.Errorf(service.ErrRefused, "a plan that is run by hand, and a forced deletion, take no package and no parameters")
	case r.Plan != "":
		req.method, req.path = http.MethodPost, route("instances", r.Name, "plans", r.Plan)
	case r.Force, r.Delete && !mends && !moves:
		req.method, req.query = http.MethodDelete, query("dryRun", r.DryRun, "force", r.Force)
	case r.Delete:
		req.method, req.path = http.MethodPost, route("instances", r.Name, "cleanup")
		fallthrough
	default:
		options := api.HostOptionsOf(r.Host)
		options.Kubectl = r.Cluster.Command
		req.body = api.Installation{
			Files: api.SourcesOf(r.Files), Library: api.SourcesOf(r.Library), Parameters: r.Parameters, Unset: r.Unset,
			Namespace: r.Cluster.Namespace, HostOptions: options,
		}
	}
	return call[instance.Receipt](ctx, c.Client, req)
}

func (c instances) Get(ctx context.Context, name string) (*instance.Instance, error) {
	found, err := call[instance.Instance](ctx, c.Client, request{method: http.MethodGet, path: route("instances", name)})
	if err != nil {
		return nil, err
	}
	return &found, nil
}

func (c instances) List(ctx context.Context, after string) (instance.List, error) {
	return call[instance.List](ctx, c.Client, request{method: http.MethodGet, path: route("instances"), query: query("continue", after)})
}

func (c instances) History(ctx context.Context, name string) (instance.History, error) {
	return call[instance.History](ctx, c.Client, request{method: http.MethodGet, path: route("instances", name, "history")})
}

package laptop

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
)

// checkCluster refuses resource templates in a run that names no cluster.
func checkCluster(launch *runs.Launch) error {
	if !launch.Program.NeedsCluster() || len(launch.Host.Cluster.Command) > 0 {
		return nil
	}
	return runs.Errorf(runs.ErrRefused, "resource templates need a cluster, and stile never uses whichever context is current; "+
		"name one with --kubectl 'kubectl --context NAME' (for a server, when it is started)")
}

// Collect implements runs.LocalHome.
func (h *Home) Collect(ctx context.Context, task *model.Task) error {
	if result := h.pods.Execute(ctx, task, func(string) {}); result.Phase != model.Succeeded {
		return errors.New(result.Message)
	}
	return nil
}

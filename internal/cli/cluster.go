package cli

import (
	"context"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/kubectl"
)

const kubectlUsage = "reach the cluster of resource templates with this `COMMAND`, such as 'kubectl --context staging'"

// readCluster returns the cluster that --kubectl names, which is zero if it is empty.
func readCluster(text string) (cluster model.Cluster, err error) {
	command, err := kubectl.ReadCommand(text)
	if err == nil && len(command) > 0 {
		cluster, err = kubectl.Pin(context.Background(), command)
	}
	if err != nil {
		return model.Cluster{}, refuse("--kubectl %s: %v", text, err)
	}
	return cluster, nil
}

// The desk function gives the agents on Fargate their jobs, and takes their results.
package main

import (
	"github.com/stile-workflows/stile/internal/executor/secret/secretsmanager"
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/fargate"
	"github.com/stile-workflows/stile/internal/home/aws/function"
	"github.com/stile-workflows/stile/internal/home/aws/job"
)

func main() {
	settings, config := function.Settings(), function.AWS()
	home := cloud.New(settings, config)
	secrets := secretsmanager.New(config, settings.SecretPrefix)
	server := &fargate.AgentServer{
		Inbox:  fargate.Inbox{Runs: home.Runs, Wake: home.Wake},
		Packer: job.Packer{Settings: settings, Bucket: home.Bucket, Secrets: secrets, Key: home.Runs.Key},
	}
	function.Serve(server.Handle)
}

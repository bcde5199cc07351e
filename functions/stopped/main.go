// The stopped function answers for the Fargate tasks that end without a result.
// It is not part of the agent server, which steps may invoke, since nothing proves an event true.
package main

import (
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/fargate"
	"github.com/stile-workflows/stile/internal/home/aws/function"
)

func main() {
	home := cloud.New(function.Settings(), function.AWS())
	function.Serve(fargate.Inbox{Runs: home.Runs, Wake: home.Wake}.Stopped)
}

// The api function serves the HTTP API behind API Gateway.
package main

import (
	"log/slog"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/cloud/function"
	"github.com/stile-workflows/stile/internal/cloud/gateway"
	"github.com/stile-workflows/stile/internal/cloud/hosted"
	"github.com/stile-workflows/stile/internal/schedule/scheduler"
)

func main() {
	settings, config := function.Settings(), function.AWS()
	service, _ := hosted.New(settings, config, scheduler.New(config, scheduler.Settings(settings.Schedules)))
	handler := api.New(api.Config{Service: service, Rules: settings.Rules(), Log: slog.Default()})
	function.Serve(function.InTime(gateway.New(handler, settings.JWT).Handle))
}

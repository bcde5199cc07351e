// Package hosted builds the hub on AWS. It is apart from package cloud, so that
// the functions that only perform steps do not link the compiler.
package hosted

import (
	_ "time/tzdata" // Expressions and schedules name time zones, and the runtime has none.

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stile-workflows/stile/internal/cloud"
	"github.com/stile-workflows/stile/internal/cloud/stack"
	"github.com/stile-workflows/stile/internal/hub"
	"github.com/stile-workflows/stile/internal/schedule"
)

// New returns a stack's hub, and the home that tells it of endings. It makes no request.
// Only the functions that change or heal schedules need an alarm.
func New(settings *stack.Settings, config aws.Config, alarm schedule.Alarm) (*hub.Hub, *cloud.DriverHome) {
	home := cloud.New(settings, config)
	h := hub.New(hub.Config{Runs: home.Runs, Home: home, Alarm: alarm, Retention: settings.Retention})
	return h, cloud.NewDriverHome(home, h.TellOwner)
}

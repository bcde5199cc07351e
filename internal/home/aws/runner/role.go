package runner

import (
	"os"

	"github.com/stile-workflows/stile/internal/home/aws/job"
)

// actAs puts a role, if there is one, in the environment, where both the step and the moving of
// its artifacts find it. A runner performs one job at a time. It returns what restores the runner's own.
func actAs(role *job.Credentials) (restore func()) {
	if role == nil {
		return func() {}
	}
	own := &job.Credentials{
		AccessKeyID:     os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    os.Getenv("AWS_SESSION_TOKEN"),
	}
	// These fail only for a name or a value that no credentials have.
	_ = os.Setenv("AWS_ACCESS_KEY_ID", role.AccessKeyID)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", role.SecretAccessKey)
	_ = os.Setenv("AWS_SESSION_TOKEN", role.SessionToken)
	return func() { actAs(own) }
}

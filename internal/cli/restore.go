package cli

import (
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/executor/awsconfig"
	"github.com/stile-workflows/stile/internal/home/aws/rewind"
)

func (a *app) restoreBucketCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore-bucket BUCKET TIME",
		Short: "Make a stack's bucket fit a table that was restored to an earlier time",
		Long: `Bring back the values, logs and artifacts that were deleted or replaced after TIME, which is
the one that the stack's table was restored to. Artifacts under a key of their own stay as they are.
It uses your AWS credentials, destroys nothing, and can be repeated.`,
		Example: "  stile restore-bucket stile-bucket-1x2y3z 2026-03-01T12:00:00Z",
		Args:    arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			to, err := time.Parse(time.RFC3339, args[1])
			if err != nil || to.After(time.Now()) {
				return refuse("%q is not a time in the past, such as 2026-03-01T12:00:00Z", args[1])
			}
			config, err := awsconfig.Lazy()(command.Context())
			if err != nil {
				return err
			}
			restored, err := rewind.Bucket(command.Context(), s3.NewFromConfig(config), args[0], to)
			if err == nil {
				a.out.Print(fmt.Sprintf("blobs restored: %d", restored))
			}
			return err
		},
	}
}

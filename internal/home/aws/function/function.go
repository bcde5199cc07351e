// Package function is how each of stile's Lambda functions starts.
package function

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stile-workflows/stile/internal/home/aws/stack"
)

// Every function logs JSON, from its first line on.
func init() { slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil))) }

// Serve answers invocations for good.
func Serve[In, Out any](handle func(context.Context, In) (Out, error)) {
	if megabytes := int64(lambdacontext.MemoryLimitInMB); megabytes > 0 {
		debug.SetMemoryLimit((megabytes << 20) * 3 / 4) // Collect harder rather than be killed.
	}
	lambda.StartHandlerFunc(handle)
}

// InTime ends a handler's context two seconds before Lambda would kill it, so that it can still answer.
func InTime[In, Out any](handle func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		deadline, _ := ctx.Deadline()
		ctx, cancel := context.WithDeadline(ctx, deadline.Add(-2*time.Second))
		defer cancel()
		return handle(ctx, in)
	}
}

// Settings returns those of the function's stack, or ends the process.
func Settings() *stack.Settings {
	settings, err := stack.Load(os.Getenv(stack.Variable))
	if err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
	return settings
}

// AWS returns the configuration for the function's role. Lambda puts all of it
// in the environment, which spares a function the SDK's search for it.
func AWS() aws.Config {
	config := aws.Config{
		Region:           os.Getenv("AWS_REGION"),
		Credentials:      credentials.NewStaticCredentialsProvider(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")),
		RetryMaxAttempts: 6,
		// A connection that died while the function was frozen would otherwise hold it until its timeout.
		HTTPClient: awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = 20 * time.Second }),
	}
	if endpoint := os.Getenv("AWS_ENDPOINT_URL"); endpoint != "" {
		config.BaseEndpoint = &endpoint
	}
	return config
}

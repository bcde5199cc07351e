// Package awsconfig loads the ambient AWS configuration when it is first needed.
package awsconfig

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// Lazy returns a function that loads the SDK's default configuration, and
// remembers it once that has succeeded.
func Lazy() func(context.Context) (aws.Config, error) {
	var (
		mu     sync.Mutex
		loaded *aws.Config
	)
	return func(ctx context.Context) (aws.Config, error) {
		mu.Lock()
		defer mu.Unlock()
		if loaded == nil {
			fresh, err := config.LoadDefaultConfig(ctx)
			if err != nil {
				return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
			}
			loaded = &fresh
		}
		return *loaded, nil
	}
}

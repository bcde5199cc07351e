package client

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/stile-workflows/stile/internal/executor/awsconfig"
)

// authorizer adds credentials to a request that has this body.
type authorizer func(request *http.Request, body []byte) error

var gatewayHost = regexp.MustCompile(`\.execute-api\.([a-z0-9-]+)\.(?:amazonaws\.com(?:\.cn)?|amazonaws\.eu|api\.aws)$`)

func authorizerFor(config Config, endpoint *url.URL) authorizer {
	if match := gatewayHost.FindStringSubmatch(endpoint.Hostname()); match != nil && config.Token == "" {
		config.Region = match[1]
	}
	if config.Region != "" {
		return signer(config)
	}
	return func(request *http.Request, _ []byte) error {
		if config.Token != "" {
			request.Header.Set("Authorization", "Bearer "+config.Token)
		}
		return nil
	}
}

func signer(config Config) authorizer {
	if config.AWS == nil {
		config.AWS = awsconfig.Lazy()
	}
	signer := v4.NewSigner()
	return func(request *http.Request, body []byte) error {
		ctx := request.Context()
		ambient, err := config.AWS(ctx)
		if err != nil {
			return err
		}
		credentials, err := ambient.Credentials.Retrieve(ctx)
		if err != nil {
			return fmt.Errorf("find AWS credentials to sign with (or set STILE_TOKEN to a JWT): %w", err)
		}
		hash := sha256.Sum256(body)
		return signer.SignHTTP(ctx, credentials, request, hex.EncodeToString(hash[:]), "execute-api", config.Region, time.Now())
	}
}

// Authorize adds the client's credentials to a request for its endpoint, which has this body.
func (c *Client) Authorize(request *http.Request, body []byte) error {
	return c.authorize(request, body)
}

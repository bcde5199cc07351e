// Package secretsmanager reads secrets from AWS Secrets Manager.
package secretsmanager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"golang.org/x/sync/singleflight"

	"github.com/stile-workflows/stile/internal/executor/secret"
)

const (
	// maxAge lets a fan-out share one call, and a rotated secret take effect soon.
	maxAge = 30 * time.Second
	// readTimeout bounds a call, which no one caller's context may end.
	readTimeout = 30 * time.Second
)

// validName has no ':' or '/', so that a name is neither an ARN nor under another prefix.
var validName = regexp.MustCompile(`^[A-Za-z0-9_.+=@-]+$`)

// Source is a secret.Source. The secret NAME has the id prefix+NAME, and holds a JSON object of keys.
type Source struct {
	client *sdk.Client
	prefix string
	now    func() time.Time
	reads  singleflight.Group

	mu    sync.Mutex
	cache map[string]entry
}

type entry struct {
	values  map[string]string // nil if there is no such secret
	expires time.Time
}

// New returns a Source, which remembers each answer for 30 seconds.
func New(config aws.Config, prefix string) *Source {
	return &Source{
		client: sdk.NewFromConfig(config),
		prefix: prefix,
		// By the wall clock, which runs on while a function is frozen.
		now:   func() time.Time { return time.Now().Round(0) },
		cache: map[string]entry{},
	}
}

// Get implements secret.Source.
func (s *Source) Get(ctx context.Context, name, key string) (string, error) {
	values, err := s.lookUp(ctx, name)
	if err != nil {
		return "", err
	}
	if values == nil {
		return "", s.missing(name, key)
	}
	value, ok := values[key]
	if !ok {
		return "", fmt.Errorf("%w: add the key %q to the JSON object in the Secrets Manager secret %q", secret.ErrNotFound, key, s.prefix+name)
	}
	return value, nil
}

// All implements secret.Source.
func (s *Source) All(ctx context.Context, name string) (map[string]string, error) {
	values, err := s.lookUp(ctx, name)
	if err == nil && values == nil {
		err = s.missing(name, "KEY")
	}
	return maps.Clone(values), err
}

func (s *Source) missing(name, key string) error {
	return fmt.Errorf(`%w: create the Secrets Manager secret %q, holding {%q: "..."}`, secret.ErrNotFound, s.prefix+name, key)
}

func (s *Source) lookUp(ctx context.Context, name string) (map[string]string, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a secret: use letters, digits, '-', '_' and '.'", name)
	}
	outcome := s.reads.DoChan(name, func() (any, error) { return s.cached(context.WithoutCancel(ctx), name) })
	select {
	case read := <-outcome:
		return read.Val.(map[string]string), read.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Source) cached(ctx context.Context, name string) (map[string]string, error) {
	now := s.now()
	s.mu.Lock()
	maps.DeleteFunc(s.cache, func(_ string, e entry) bool { return !now.Before(e.expires) })
	known, ok := s.cache[name]
	s.mu.Unlock()
	if ok {
		return known.values, nil
	}
	values, err := s.read(ctx, s.prefix+name)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache[name] = entry{values: values, expires: now.Add(maxAge)}
	return values, nil
}

func (s *Source) read(ctx context.Context, id string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	output, err := s.client.GetSecretValue(ctx, &sdk.GetSecretValueInput{SecretId: &id})
	if _, absent := errors.AsType[*types.ResourceNotFoundException](err); absent {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the Secrets Manager secret %q: %w", id, err)
	}
	text := output.SecretBinary
	if output.SecretString != nil {
		text = []byte(*output.SecretString)
	}
	var fields map[string]json.RawMessage
	// The decoder's error is dropped, since it quotes the text.
	if json.Unmarshal(text, &fields) != nil || fields == nil {
		return nil, fmt.Errorf(`the Secrets Manager secret %q must hold a JSON object, such as {"password": "..."}`, id)
	}
	values := make(map[string]string, len(fields))
	for key, field := range fields {
		var value string
		if json.Unmarshal(field, &value) != nil {
			value = string(field) // a port number, say
		}
		values[key] = value
	}
	return values, nil
}

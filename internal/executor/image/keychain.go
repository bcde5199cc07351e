package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-workflows/stile/internal/executor/secret"
)

// SecretKey is the key of an image pull secret that holds its credentials.
const SecretKey = ".dockerconfigjson"

// WithSecrets returns a keychain that asks a pod's imagePullSecrets in order, and then
// fallback, which may be nil. As in Kubernetes, a secret that does not exist is passed over.
func WithSecrets(ctx context.Context, from secret.Source, names []string, fallback authn.Keychain) (authn.Keychain, error) {
	var keychains []authn.Keychain
	for _, secretName := range names {
		text, err := from.Get(ctx, secretName, SecretKey)
		if errors.Is(err, secret.ErrNotFound) {
			continue
		}
		var keychain authn.Keychain
		if err == nil {
			keychain, err = ParseKeychain(text)
		}
		if err != nil {
			return nil, fmt.Errorf("the image pull secret %q: %w", secretName, err)
		}
		keychains = append(keychains, keychain)
	}
	if fallback != nil {
		keychains = append(keychains, fallback)
	}
	return authn.NewMultiKeychain(keychains...), nil
}

// ParseKeychain reads the text of a .dockerconfigjson. It never runs a credential helper that the text names.
func ParseKeychain(text string) (authn.Keychain, error) {
	var file struct {
		Auths logins `json:"auths"`
	}
	if json.Unmarshal([]byte(text), &file) != nil || file.Auths == nil { // the error might quote a password
		return nil, errors.New(`it must be JSON of the form {"auths": {"REGISTRY": {"username": "...", "password": "..."}}}`)
	}
	return file.Auths, nil
}

// logins are matched as Kubernetes does: a key is a host, in which * stands for
// one label, and may go on with the start of a repository's path.
type logins map[string]authn.AuthConfig

// Resolve implements authn.Keychain. The longest key that fits wins.
func (l logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	found, longest := authn.Anonymous, 0
	wanted := strings.Trim(strings.TrimPrefix(target.String(), target.RegistryStr()), "/") + "/"
	for _, key := range slices.Sorted(maps.Keys(l)) {
		host, prefix := splitLogin(key)
		fits, _ := path.Match(labelsAsPath(host), labelsAsPath(target.RegistryStr()))
		fits = fits || host == target.RegistryStr()
		if length := len(host) + len(prefix); fits && strings.HasPrefix(wanted, prefix) && length > longest {
			found, longest = authn.FromConfig(l[key]), length
		}
	}
	return found, nil
}

// splitLogin returns a key's host, and its path, which is empty or ends in a slash.
func splitLogin(key string) (host, prefix string) {
	host, prefix, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	prefix = strings.TrimLeft(strings.TrimRight(prefix, "/")+"/", "/")
	if host == "docker.io" || host == "registry-1.docker.io" {
		host = name.DefaultRegistry
	}
	return host, strings.TrimPrefix(strings.TrimPrefix(prefix, "v1/"), "v2/")
}

var labelsAsPath = strings.NewReplacer(".", "/", ":", "/:").Replace

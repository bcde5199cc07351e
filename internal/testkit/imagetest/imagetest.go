// Package imagetest gives tests a registry on loopback, and images to put in it.
package imagetest

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// User is who may use a registry that has a password.
const User = "tester"

// Registry is go-containerregistry's, on loopback, over plain HTTP.
type Registry struct {
	// Host is its address, with which its images' names start.
	Host     string
	password string
	server   *httptest.Server

	mu        sync.Mutex
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
}

// NewRegistry starts a registry, which the caller must close. With an empty password it is open to all.
func NewRegistry(password string) *Registry {
	r, inner := &Registry{password: password}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, request.Method+" "+request.URL.Path)
		intercept := r.intercept
		r.mu.Unlock()
		switch user, given, _ := request.BasicAuth(); {
		case intercept != nil && intercept(w, request):
		case password != "" && (user != User || given != password):
			w.Header().Set("WWW-Authenticate", `Basic realm="imagetest"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			inner.ServeHTTP(w, request)
		}
	}))
	r.Host = r.server.Listener.Addr().String()
	return r
}

// Start is NewRegistry, until the test ends.
func Start(t testing.TB, password string) *Registry {
	r := NewRegistry(password)
	t.Cleanup(r.Close)
	return r
}

// Close stops the registry. It may be called again.
func (r *Registry) Close() {
	r.server.CloseClientConnections()
	r.server.Close()
}

// Put stores an image under a name such as app:v1, and returns its whole reference and its digest.
func (r *Registry) Put(tag string, image Image) (reference, digest string, err error) {
	reference = r.Host + "/" + tag
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return "", "", err
	}
	built, err := image.build()
	if err != nil {
		return "", "", err
	}
	hash, err := built.Digest()
	if err != nil {
		return "", "", err
	}
	err = remote.Push(parsed, built, remote.WithAuth(&authn.Basic{Username: User, Password: r.password}))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
	return reference, hash.String(), err
}

// Push is Put for a test.
func (r *Registry) Push(t testing.TB, tag string, image Image) (reference, digest string) {
	t.Helper()
	reference, digest, err := r.Put(tag, image)
	if err != nil {
		t.Fatal(err)
	}
	return reference, digest
}

// Requests counts those since the last push whose "METHOD PATH" holds part.
func (r *Registry) Requests(part string) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.requests {
		if strings.Contains(request, part) {
			count++
		}
	}
	return count
}

// Intercept shows each request to a function first, which reports whether it has dealt with it. Nil ends that.
func (r *Registry) Intercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// DockerConfig is the text of a config.json, or of a .dockerconfigjson, with the registry's password.
func (r *Registry) DockerConfig() string {
	login := authn.AuthConfig{Username: User, Password: r.password}
	text, _ := json.Marshal(map[string]map[string]authn.AuthConfig{"auths": {r.Host: login}})
	return string(text)
}

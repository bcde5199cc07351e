package fargate

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
	"github.com/stile-workflows/stile/internal/testkit/workflowtest"
)

const registryPassword = "open sesame"

// roundTrip is a transport, or a client of AWS's, that calls itself.
type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
func (f roundTrip) Do(r *http.Request) (*http.Response, error)        { return f(r) }

// lookUpRig has a launcher that may reach one private registry on loopback.
func lookUpRig(t *testing.T, aws roundTrip) (*Launcher, *imagetest.Registry) {
	testenv.UseAWS(t, nowhere)
	settings, registry := newSettings(), imagetest.Start(t, registryPassword)
	settings.Secrets = []string{"pull", "absent"}
	settings.Fargate.ExecutionRole = "arn:aws:iam::123456789012:role/execution"
	l := NewLauncher(settings, configWith(aws), journal.New(workflowtest.Storage(t)))
	login := map[string]string{image.SecretKey: registry.DockerConfig()}
	l.images.secrets = secret.Static{"pull": login, "forbidden": login}
	guarded := l.images.transport
	l.images.transport = roundTrip(func(r *http.Request) (*http.Response, error) {
		if r.URL.Host == registry.Host {
			return http.DefaultTransport.RoundTrip(r)
		}
		return guarded.RoundTrip(r)
	})
	return l, registry
}

func noAWS(t *testing.T) roundTrip {
	return func(r *http.Request) (*http.Response, error) {
		t.Errorf("AWS was asked for %s", r.Header.Get("X-Amz-Target"))
		return nil, http.ErrNotSupported
	}
}

var forFargate = imagetest.Image{Architectures: []string{"amd64"}}

func taskWithSecrets(reference string, secrets ...string) *model.Task {
	task := newTask(reference)
	task.Action.Pod.PullSecrets = secrets
	return task
}

func TestARunKeepsToOneDigest(t *testing.T) {
	l, registry := lookUpRig(t, noAWS(t))
	reference, digest := registry.Push(t, "app:v1", forFargate)
	for range 2 {
		found, login, err := l.images.find(t.Context(), taskWithSecrets(reference, "absent", "pull"), reference)
		if err != nil || found.Digest != digest || login.password != registryPassword {
			t.Fatalf("got %+v and %+v (%v), want %s and the password", found, login, err, digest)
		}
		registry.Push(t, "app:v1", imagetest.Image{Architectures: []string{"amd64", "arm64"}})
	}
}

func TestAFailedLookUpEndsTheStep(t *testing.T) {
	l, registry := lookUpRig(t, noAWS(t))
	reference, _ := registry.Push(t, "app", forFargate)
	forARM, _ := registry.Push(t, "arm", imagetest.Image{Architectures: []string{"arm64"}})
	idle := taskWithSecrets(reference, "pull")
	idle.Run, idle.Action.Pod.Containers[0].Command = "another", nil
	for cause, task := range map[string]*model.Task{
		"wants credentials":                 taskWithSecrets(reference),
		"must be among the stack's Secrets": taskWithSecrets(reference, "forbidden"),
		"no such image":                     taskWithSecrets(reference+":other", "pull"),
		"amd64":                             taskWithSecrets(forARM, "pull"),
		"has no entry point":                idle,
	} {
		result, name := l.Launch(t.Context(), task), task.Action.Pod.Containers[0].Image
		if result.Reason != model.ReasonCannotStart || !strings.Contains(result.Message, cause) || !strings.Contains(result.Message, name) {
			t.Errorf("got %+v, want it to name %s and say %q", result.Verdict, name, cause)
		}
	}
}

func TestAThrottledLookUpHasTheStepStartAgain(t *testing.T) {
	l, registry := lookUpRig(t, noAWS(t))
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	if result := l.Launch(t.Context(), newTask(registry.Host+"/app")); result.Reason != model.ReasonLost {
		t.Errorf("got %+v, want it lost, as a task whose pull was throttled is", result.Verdict)
	}
}

func TestLookUpsAreGuarded(t *testing.T) {
	var reached atomic.Bool
	guarded := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	guarded.Listener.Close()
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("this machine has only one loopback address")
	}
	guarded.Listener = listener
	guarded.Start()
	defer guarded.Close()

	l, registry := lookUpRig(t, noAWS(t))
	for name, answer := range map[string]http.HandlerFunc{
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, guarded.URL, http.StatusFound) },
		"realm": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer realm=%q", guarded.URL))
			w.WriteHeader(http.StatusUnauthorized)
		},
		"registry": nil,
	} {
		host := registry.Host
		if answer == nil {
			host = listener.Addr().String()
		}
		registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool { answer(w, r); return true })
		if result := l.Launch(t.Context(), newTask(host+"/app")); result.Reason != model.ReasonCannotStart || reached.Load() {
			t.Errorf("by a %s: got %+v; the guarded address was reached: %v", name, result.Verdict, reached.Load())
		}
	}
}

func TestECRIsReadAsTheExecutionRole(t *testing.T) {
	const assumed = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>execution</AccessKeyId>
		<SecretAccessKey>test</SecretAccessKey><SessionToken>test</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
		</Credentials></AssumeRoleResult></AssumeRoleResponse>`
	l, registry := lookUpRig(t, func(r *http.Request) (*http.Response, error) {
		w, signature := httptest.NewRecorder(), r.Header.Get("Authorization")
		switch {
		case strings.Contains(signature, "/sts/"):
			w.Body.WriteString(assumed)
		case strings.Contains(signature, "Credential=execution/") && strings.Contains(signature, "/eu-west-1/ecr/"):
			token := base64.StdEncoding.EncodeToString([]byte(imagetest.User + ":" + registryPassword))
			fmt.Fprintf(w, `{"authorizationData": [{"authorizationToken": %q}]}`, token)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
		return w.Result(), nil
	})
	_, digest := registry.Push(t, "etl:v1", forFargate)
	guarded := l.images.transport
	l.images.transport = roundTrip(func(r *http.Request) (*http.Response, error) {
		local := r.Clone(r.Context())
		local.URL.Scheme, local.URL.Host = "http", registry.Host
		answer, err := guarded.RoundTrip(local)
		if err == nil {
			answer.Request = r // or the client would take ECR for a registry without HTTPS
		}
		return answer, err
	})
	const reference = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/etl:v1"
	found, login, err := l.images.find(t.Context(), newTask(reference), reference)
	if err != nil || found.Digest != digest || login != nil {
		t.Errorf("got %+v and the login %v (%v), want %s and none", found, login, err, digest)
	}
}

package image_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/netguard"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store/sqlite"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
)

func TestArgv(t *testing.T) {
	config := image.Config{Entrypoint: []string{"entry"}, Cmd: []string{"cmd"}}
	for _, c := range []struct{ command, args, want string }{
		{"", "", "entry cmd"}, {"", "a", "entry a"}, {"sh", "", "sh"}, {"sh", "a", "sh a"},
	} {
		if got := strings.Join(config.Argv(strings.Fields(c.command), strings.Fields(c.args)), " "); got != c.want {
			t.Errorf("command %q and args %q give %q, want %q", c.command, c.args, got, c.want)
		}
	}
}

func TestResolve(t *testing.T) {
	registry := imagetest.Start(t, "opensesame")
	config := image.Config{Entrypoint: []string{"e"}, Cmd: []string{"c"}, User: "app", Env: []string{"A=b"}, WorkingDir: "/w"}
	reference, digest := registry.Push(t, "team/app:v1", imagetest.Image{Config: config, Architectures: []string{"amd64", "arm64"}})
	secrets := secret.Static{"pull": {image.SecretKey: registry.DockerConfig()}}
	keychain, err := image.WithSecrets(t.Context(), secrets, []string{"absent", "pull"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	got, err := image.Client{Keychain: keychain, Architecture: "arm64"}.Resolve(t.Context(), reference)
	want := image.Manifest{Image: image.Image{Reference: reference, Digest: digest, Config: config}, Architecture: "arm64"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if want := registry.Host + "/team/app@" + digest; got.Pinned() != want {
		t.Errorf("pinned as %s, want %s", got.Pinned(), want)
	}
	for cause, c := range map[string]struct {
		client    image.Client
		reference string
	}{
		"wants credentials": {image.Client{}, reference},
		"no such image":     {image.Client{Keychain: keychain}, reference + "0"},
		"riscv64":           {image.Client{Keychain: keychain, Architecture: "riscv64"}, reference},
		"not of the form":   {image.Client{}, registry.Host + "/App"},
		"loopback":          {image.Client{Keychain: keychain, Transport: netguard.Transport()}, reference},
	} {
		if _, err := c.client.Resolve(t.Context(), c.reference); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestCredentialsDoNotCrossANetworkInTheClear(t *testing.T) {
	const address = "192.168.0.9:5000" // which is never dialled
	for password, want := range map[string]string{"": "", "opensesame": "in the clear"} {
		registry := imagetest.Start(t, password)
		registry.Push(t, "app", imagetest.Image{})
		registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("%s came with credentials", r.URL)
			}
			return false
		})
		client := image.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, registry.Host)
		}}}
		if password != "" {
			client.Keychain, _ = image.ParseKeychain(strings.ReplaceAll(registry.DockerConfig(), registry.Host, address))
		}
		_, err := client.Resolve(t.Context(), address+"/app")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with the password %q: got %v, want %q", password, err, want)
		}
	}
}

func TestARegistryThatHangsOrLies(t *testing.T) {
	registry := imagetest.Start(t, "")
	reference, _ := registry.Push(t, "app", imagetest.Image{Layers: []imagetest.Layer{{{Path: "a"}}}})
	manifest, err := image.Client{}.Resolve(t.Context(), reference)
	if err != nil {
		t.Fatal(err)
	}
	layer := manifest.Layers[0]
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write(make([]byte, layer.Size))
		return true
	})
	if err := (image.Client{}).Download(t.Context(), reference, layer, io.Discard); err == nil {
		t.Error("a layer with other content was taken")
	}
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v2/" {
			return false
		}
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return true
	})
	client := image.Client{Patience: 100 * time.Millisecond}
	_, err = client.Resolve(t.Context(), reference)
	for _, err := range []error{err, client.Download(t.Context(), reference, layer, io.Discard)} {
		if !errors.Is(err, image.ErrUnreachable) {
			t.Errorf("a silent registry gives %v", err)
		}
	}
	registry.Close()
	if _, err := (image.Client{}).Resolve(t.Context(), reference); !errors.Is(err, image.ErrUnreachable) {
		t.Errorf("a closed registry gives %v", err)
	}
}

func TestLoginsGoOnlyWhereTheyBelong(t *testing.T) {
	keychain, err := image.ParseKeychain(`{"auths": {
		"https://index.docker.io/v1/": {"auth": "aHViOnB3"}, "*.example.com": {"username": "any", "password": "p"},
		"a.example.com/team": {"username": "team", "password": "p"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	for reference, want := range map[string]string{
		"alpine": "hub", "b.example.com/x": "any", "a.example.com/team/x": "team", "a.example.com/teams": "any",
		"x.y.example.com/x": "", "b.example.com:5000/x": "", "example.org/x": "",
	} {
		parsed, _ := image.Parse(reference)
		found, _ := keychain.Resolve(parsed.Context())
		if login, _ := authn.Authorization(t.Context(), found); login.Username != want {
			t.Errorf("%s gets the login %q, want %q", reference, login.Username, want)
		}
	}
	if _, err := image.ParseKeychain(`hunter2`); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad secret gives %v", err)
	}
}

func TestARunResolvesATagOnce(t *testing.T) {
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	runs, registry := journal.New(record.Storage{Store: db, Blobs: folder.New(t.TempDir())}), imagetest.Start(t, "")
	reference, first := registry.Push(t, "app", imagetest.Image{})
	expect := func(pins *image.Pins, run model.RunID, reference, want string) {
		pin, err := pins.Pin(t.Context(), run, reference, func() (image.Pin, error) {
			manifest, err := image.Client{}.Resolve(t.Context(), reference)
			return image.Pin{Image: manifest.Image}, err
		})
		if err != nil || pin.Digest != want {
			t.Errorf("run %s got %s (%v), want %s", run, pin.Digest, err, want)
		}
	}
	var steps sync.WaitGroup
	pins := image.NewPins(runs)
	for range 20 {
		steps.Go(func() { expect(pins, "a", reference, first) })
	}
	steps.Wait()
	if count := registry.Requests("/manifests/"); count != 1 {
		t.Errorf("the tag was resolved %d times", count)
	}
	_, second := registry.Push(t, "app", imagetest.Image{Config: image.Config{User: "new"}})
	expect(image.NewPins(runs), "a", reference+":latest", first)
	expect(pins, "b", reference, second)
	if err := runs.PurgeNotes(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if left, err := pins.Of(t.Context(), "a", 0); err != nil || len(left) > 0 {
		t.Errorf("a deleted run has the pins %v (%v)", left, err)
	}
}

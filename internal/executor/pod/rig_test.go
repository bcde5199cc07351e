package pod

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/artifact"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/image/cache"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/executor/steplog"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

const (
	testRun   = "0190-run"
	testImage = "localhost/stile-busybox"
	password  = "hunter2-swordfish"
)

// rig is an Executor with real stores, for one runtime.
type rig struct {
	testing.TB
	*Executor
	runtime string
	nodes   atomic.Int32
	// image is in registry, for the builtin runtime. Others have testImage.
	image    string
	registry *imagetest.Registry
}

func newRig(t testing.TB, runtime string, changes ...func(*Config)) *rig {
	t.Helper()
	switch runtime {
	case RuntimeSandbox, RuntimeBuiltin:
		if _, err := ChooseRuntime(t.Context(), runtime); err != nil {
			testenv.Missing(t, "%v", err)
		}
	case RuntimeDocker:
		needPodman(t)
	}
	dir := t.TempDir()
	blobs := folder.New(filepath.Join(dir, "blobs"))
	config := Config{
		Blobs:     blobs,
		Artifacts: artifact.New(artifact.Config{Blobs: blobs}),
		Secrets:   secret.Static{"db": {"password": password, "pem": "first-line\nsecond-line"}},
		WorkDir:   filepath.Join(dir, "work"),
		Environ:   []string{"PATH=" + os.Getenv("PATH"), "MINE=inherited", "STILE_TOKEN=token", "STILE_SECRET_DB_KEY=key"},
		Grace:     time.Minute,
	}
	if runtime == RuntimeBuiltin {
		config.Images = cache.New(filepath.Join(dir, "images"), func(string) {})
	}
	for _, change := range changes {
		change(&config)
	}
	r := &rig{TB: t, Executor: New(config), runtime: runtime}
	if runtime == RuntimeBuiltin {
		r.registry = imagetest.Start(t, "")
		r.image, _ = r.registry.Push(t, "busybox", busybox(t, image.Config{Entrypoint: []string{"/bin/echo", "entry"}}))
	}
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

// inRuntimes runs a test once for each runtime.
func inRuntimes(t *testing.T, test func(t *testing.T, runtime string), runtimes ...string) {
	t.Parallel()
	if len(runtimes) == 0 {
		runtimes = []string{RuntimeHost, RuntimeSandbox, RuntimeBuiltin, RuntimeDocker}
	}
	for _, runtime := range runtimes {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(t, runtime)
		})
	}
}

func shell(script string) model.Container {
	// $$ would reach the shell as $.
	return model.Container{Command: []string{"sh", "-c", strings.ReplaceAll(script, "$", "$$")}}
}

func named(name string, c model.Container, after ...string) model.Container {
	c.Name, c.After = name, after
	return c
}

// in gives containers the image that selects the rig's runtime.
func (r *rig) in(containers ...model.Container) []model.Container {
	for i := range containers {
		containers[i].Name = cmp.Or(containers[i].Name, model.MainContainer)
		if r.runtime != RuntimeHost {
			containers[i].Image = cmp.Or(r.image, testImage)
		}
	}
	return containers
}

func (r *rig) task(containers ...model.Container) *model.Task {
	return &model.Task{
		Run: testRun, RunName: "demo", Node: model.NodeID(r.nodes.Add(1)), Attempt: 1, Name: "demo.step",
		Action:      model.Action{Pod: &model.Pod{Containers: r.in(containers...), Set: len(containers) > 1}},
		Host:        model.Host{Runtime: r.runtime},
		WantsResult: true,
	}
}

func (r *rig) run(task *model.Task) model.Result { return r.Execute(r.Context(), task, nil) }

// start runs a task in the background. stop returns its result.
func (r *rig) start(task *model.Task, ready func(string)) (stop func() model.Result) {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan model.Result, 1)
	go func() { done <- r.Execute(ctx, task, ready) }()
	return func() model.Result {
		cancel()
		return <-done
	}
}

// output runs a task that must succeed, and returns its result.
func (r *rig) output(task *model.Task) string {
	r.Helper()
	result := r.run(task)
	r.expect(result, model.Succeeded, model.ReasonCompleted, "")
	return *result.Outputs.Result
}

func (r *rig) expect(result model.Result, phase model.Phase, reason model.Reason, mentions string) {
	r.Helper()
	if result.Phase != phase || result.Reason != reason || !strings.Contains(result.Message, mentions) {
		r.Fatalf("got %+v, want %s, %s and a message with %q; the log:\n%.2000s", result.Verdict, phase, reason, mentions, r.printed(result))
	}
}

func (r *rig) printed(result model.Result) string {
	var text strings.Builder
	for chunk, err := range steplog.ReadFrom(context.Background(), r.config.Blobs, result.Log, new(steplog.Place)) {
		must(r, err)
		text.WriteString(chunk.Text)
	}
	return text.String()
}

// following makes a channel of what steps print.
func following() (<-chan string, func(*Config)) {
	printed := make(chan string, 100)
	return printed, func(c *Config) { c.Follow = func(_ *model.Task, chunk model.Chunk) { printed <- chunk.Text } }
}

func raw(name, path, content string) model.Artifact {
	return model.Artifact{Name: name, Path: path, Location: &model.Location{Raw: &content}}
}

func exitCode(result model.Result) int {
	if result.Outputs.ExitCode == nil {
		return -1
	}
	return *result.Outputs.ExitCode
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/pod"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// TestImages gives each script a registry that wants a password, and a PATH with no engine.
// Its command "push TEXT VARIABLE" points $IMAGE at an image that prints the text, and names the digest.
func TestImages(t *testing.T) {
	t.Parallel()
	if _, err := pod.ChooseRuntime(t.Context(), pod.RuntimeBuiltin); err != nil {
		testenv.Missing(t, "%v", err)
	}
	busybox, tools := imagetest.Busybox(t), t.TempDir()
	if err := os.Symlink(testenv.Tool(t, "bwrap"), filepath.Join(tools, "bwrap")); err != nil {
		t.Fatal(err)
	}
	type registryKey struct{}
	registryOf := func(ts *testscript.TestScript) *imagetest.Registry {
		return ts.Value(registryKey{}).(*imagetest.Registry)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "images"),
		Setup: func(env *testscript.Env) error {
			registry := imagetest.Start(t, "opensesame")
			env.Values[registryKey{}] = registry
			env.Vars = append(append(env.Vars, environment(env.WorkDir)...),
				"STILE_RUNTIME=", "PATH="+filepath.Dir(binary)+":"+tools, "IMAGE="+registry.Host+"/app:v1")
			return os.WriteFile(filepath.Join(env.WorkDir, "config.json"), []byte(registry.DockerConfig()), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   exits,
			"offline": func(ts *testscript.TestScript, _ bool, _ []string) { registryOf(ts).Close() },
			"push": func(ts *testscript.TestScript, _ bool, args []string) {
				config := image.Config{Entrypoint: strings.Fields("echo version " + args[0])}
				_, digest, err := registryOf(ts).Put("app:v1", imagetest.Image{Config: config, Layers: []imagetest.Layer{busybox}})
				ts.Check(err)
				ts.Setenv(args[1], digest)
			},
		},
	})
}

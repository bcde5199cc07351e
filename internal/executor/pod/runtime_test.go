package pod

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestChooseRuntime(t *testing.T) {
	newRig(t, RuntimeSandbox)
	bwrap, bin := testenv.Tool(t, "bwrap"), t.TempDir()
	t.Setenv("PATH", bin)
	expect := func(asked, want string) {
		t.Helper()
		runtime, err := ChooseRuntime(t.Context(), asked)
		if got := fmt.Sprintf("%s|%v", runtime, err); !strings.Contains(got, want) {
			t.Errorf("asked for %q: got %s, want %s in it", asked, got, want)
		}
	}
	expect("", "or pass --runtime host")
	expect("host", "host|<nil>")
	expect("sandbox", "install the package bubblewrap")
	expect("docker", "needs docker or podman")
	expect("vm", `no runtime "vm"`)

	must(t, os.Symlink(bwrap, bin+"/bwrap"))
	must(t, writeFile(bin+"/docker", "#!/bin/sh\necho no daemon >&2; exit 1", 0o755))
	expect("", "builtin|<nil>")
	expect("sandbox", "sandbox|<nil>")
	expect("docker", "no daemon")

	must(t, writeFile(bin+"/podman", "#!/bin/sh", 0o755))
	expect("", "docker|<nil>")
}

func TestAnImagesOwnFilesAndPaths(t *testing.T) {
	inRuntimes(t, testAnImagesOwnFilesAndPaths, RuntimeBuiltin, RuntimeDocker)
}

func testAnImagesOwnFilesAndPaths(t *testing.T, runtime string) {
	r := newRig(t, runtime)
	c := shell(`cat file '/a,b/in'; mkdir /deep; echo 1 > /deep/x; ln -s /deep/x /result.txt`)
	c.WorkingDir = "/srv"
	task := r.task(c)
	task.Inputs = []model.Artifact{raw("in", "/a,b/in", "given")}
	task.Files = []model.OutputFile{{Name: "p", Path: "/result.txt"}}
	result := r.run(task)
	r.expect(result, model.Succeeded, model.ReasonCompleted, "")
	equal(t, "log", r.printed(result), "shipped\ngiven")
	equal(t, "parameters", fmt.Sprint(result.Outputs.Parameters), "[{p 1}]")
	if runtime == RuntimeDocker {
		equal(t, "containers", containersWith(t, r.engines.label), "")
	}

	task.Action.Pod.Containers[0].Image = "--not an image"
	r.expect(r.run(task), model.Error, model.ReasonCannotStart, "cannot be pulled")
}

func TestAVariableCannotSteerTheEngine(t *testing.T) {
	file, byName, err := splitEnvironment(environment{"DOCKER_HOST=x", "PEM=a\nb"})
	must(t, err)
	equal(t, "split", fmt.Sprint(file, byName), "DOCKER_HOST=x\n[PEM=a\nb]")
	for _, variable := range []string{"DOCKER_HOST=x\n", "LD_PRELOAD=x\n", "A*=x"} {
		if _, _, err := splitEnvironment(environment{variable}); err == nil {
			t.Errorf("%q is accepted", variable)
		}
	}
}

func TestScratchIsRemovedThoughTheEngineHasGone(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	e := New(Config{WorkDir: t.TempDir()})
	dir := e.config.WorkDir + "/" + testRun
	for _, file := range []string{containersMarker, "volume-1/password", volumesFolder + "/cache/kept"} {
		must(t, writeFile(dir+"/"+file, "", 0o644))
	}
	if e.ReleaseAllButVolumes(testRun) == nil {
		t.Error("nothing says that containers may be left")
	}
	left, _ := filepath.Glob(dir + "/*/*")
	equal(t, "left", strings.Join(left, " "), dir+"/volumes/cache")
}

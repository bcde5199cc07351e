package pod

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestSandboxPathsAreTheStepsOwn(t *testing.T) {
	t.Parallel()
	r, host := newRig(t, RuntimeSandbox), t.TempDir()
	must(t, writeFile(host+"/bin/cowsay", "#!/bin/sh\necho moo", 0o755))
	must(t, writeFile(host+"/file", "one file", 0o644))
	must(t, os.Mkdir(host+"/shared", 0o755))
	c := shell(`set -e; echo "$(pwd) ${MINE-clean} $(cowsay) $(stile-tool) $(/bin/stile-tool) $(joined) $(cat /opt/a/file /usr/share/stile/x /bin/env)"
		echo 1 > /result.txt; mkdir -p /mnt/out; echo 2 > /mnt/out/x; echo 3 > /usr/sbin/stile-out; echo 4 > /shared/x; echo 5 > here
		! touch /usr/lib/stile-test 2>/dev/null; mkdir locked; touch locked/x; chmod 500 locked`)
	c.WorkingDir = "/usr/src/app"
	task := r.task(c)
	task.Host.Mounts = []model.HostMount{
		{Source: host + "/bin", Target: "/usr/local/bin"}, {Source: host + "/file", Target: "/opt/a/file"}, {Source: host + "/shared", Target: "/shared"},
	}
	task.Inputs = []model.Artifact{
		raw("a", "/bin/stile-tool", "#!/bin/sh\necho tool"), raw("b", "/usr/local/bin/joined", "#!/bin/sh\necho joined"),
		raw("c", "/usr/share/stile/x", "+x"), raw("d", "/bin/env", "+hidden"),
	}
	task.Inputs[0].Mode, task.Inputs[1].Mode = new(uint32(0o755)), new(uint32(0o755))
	for _, path := range []string{"/result.txt", "/mnt/out/x", "/usr/sbin/stile-out", "/shared/x", "here"} {
		task.Files = append(task.Files, model.OutputFile{Name: "p", Path: path})
	}
	result := r.run(task)
	r.expect(result, model.Succeeded, model.ReasonCompleted, "")
	equal(t, "result", *result.Outputs.Result, "/usr/src/app clean moo tool tool joined one file+x+hidden")
	equal(t, "parameters", fmt.Sprint(result.Outputs.Parameters), "[{p 1} {p 2} {p 3} {p 4} {p 5}]")
	for path, want := range map[string]bool{host + "/shared/x": true, host + "/bin/joined": false, "/bin/stile-tool": false, "/usr/sbin/stile-out": false} {
		_, err := os.Stat(path)
		equal(t, path+" is on the host", err == nil, want)
	}
	left, _ := os.ReadDir(r.config.WorkDir + "/" + testRun)
	equal(t, "scratch folders left", len(left), 0)

	task = r.task(model.Container{Command: []string{"touch", "made"}, WorkingDir: "/usr/src/app"})
	task.Host.Mounts = []model.HostMount{{Source: host, Target: "/usr/src/app"}}
	r.output(task)
	must(t, os.Remove(host+"/made"))
	task.Inputs = []model.Artifact{raw("a", "in", "")}
	r.expect(r.run(task), model.Error, model.ReasonArtifactError, "--mount")
	task.Inputs[0].Path = "/dev/shm/in"
	r.expect(r.run(task), model.Error, model.ReasonArtifactError, "choose another path")
}

func TestSandboxLinksStayInside(t *testing.T) {
	t.Parallel()
	r, host := newRig(t, RuntimeSandbox), t.TempDir()
	must(t, writeFile(host+"/private", "the host's", 0o644))
	task := r.task(shell(fmt.Sprintf(`ln -s %[1]s/private /absolute; ln -s ../../../../../../../..%[1]s/private /relative; ln -s %[1]s /folder
		echo mine > /tmp/real; ln -s /tmp/real /good; ln -s ../../../tmp /up`, host)))
	for _, path := range []string{"/absolute", "/relative", "/folder/private", "/../../../../../../../.." + host + "/private", "/good", "/up/real"} {
		task.Files = append(task.Files, model.OutputFile{Name: path, Path: path})
	}
	task.Artifacts = []model.Artifact{{Name: "file", Path: "/absolute"}, {Name: "folder", Path: "/folder"}}
	result := r.run(task)
	r.expect(result, model.Succeeded, model.ReasonCompleted, "")
	equal(t, "parameters", fmt.Sprint(result.Outputs.Parameters), "[{/good mine} {/up/real mine}]")
	equal(t, "artifacts", len(result.Outputs.Artifacts), 0)

	task = r.task(shell("ln -s /loop /loop"))
	task.Files = []model.OutputFile{{Name: "p", Path: "/loop"}}
	r.expect(r.run(task), model.Error, model.ReasonOutputMissing, "symbolic links")
}

// TestWithoutRoot repeats other tests as nobody. For any other user they have shown it already.
func TestWithoutRoot(t *testing.T) {
	t.Parallel()
	newRig(t, RuntimeSandbox)
	if os.Getuid() != 0 {
		return
	}
	tests := exec.Command("/proc/self/exe", "-test.v", "-test.run", "^Test(Sandbox|Builtin|Volumes|StopGives|Leftovers|Security)/(host|sandbox|builtin|copied)")
	tests.Dir, tests.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := tests.CombinedOutput()
	if strings.Contains(string(out), "--- SKIP") && err == nil {
		t.Skipf("this machine lets only root make a sandbox:\n%s", out)
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: TestSandboxPathsAreTheStepsOwn") {
		t.Fatalf("%v\n%s", err, out)
	}
}

package pod

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image/cache"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// victimVariable makes the test binary a process that runs one step, to be killed.
const victimVariable = "POD_TEST_VICTIM"

func beVictim(runtime string) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	dir, script := os.Args[1], os.Args[2]
	r := &rig{runtime: runtime, image: os.Getenv("IMAGE"), Executor: New(Config{
		Images:  cache.New(filepath.Join(dir, "images"), func(string) {}),
		WorkDir: filepath.Join(dir, "work"),
		Environ: os.Environ(),
		Follow:  func(_ *model.Task, chunk model.Chunk) { fmt.Print(chunk.Text) },
	})}
	task := r.task(shell(script))
	task.Run = model.RunID(fmt.Sprint("victim-", os.Getpid()))
	r.share(task, dir)
	fmt.Println(r.Execute(context.Background(), task, nil).Verdict)
	os.Exit(1)
}

// share makes the host's folder dir the task's working folder.
func (r *rig) share(task *model.Task, dir string) {
	task.Action.Pod.Containers[0].WorkingDir = dir
	task.Host.Mounts = []model.HostMount{{Source: dir, Target: dir}}
}

// lifeline makes the named pipe dir/alive. The function waits until every process that opened it has ended.
func lifeline(t *testing.T, dir string) (awaitDeaths func()) {
	path := filepath.Join(dir, "alive")
	must(t, syscall.Mkfifo(path, 0o666))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	t.Cleanup(func() { _ = pipe.Close() })
	return func() {
		t.Helper()
		eventually(t, "the step's processes end", func() bool {
			_ = pipe.SetReadDeadline(time.Now().Add(time.Second))
			_, err := io.ReadAll(pipe)
			return err == nil
		})
	}
}

// eventually polls for what another process does without telling us.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// family starts descendants that hold the lifeline: one that has lost its environment
// and, where such can be found again, one that has left the session.
func family(t *testing.T) string {
	script := `exec 9>alive; (env -i sleep 300 &); `
	if runtime.GOOS == "linux" {
		testenv.Tool(t, "setsid")
		script += `(setsid sh -c 'echo; exec sleep 300' &) | read -r _; `
	}
	return script
}

func TestKillLeavesNothingAndCtrlCPassesStepsBy(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		image := newRig(t, runtime).image
		dir := t.TempDir()
		awaitDeaths := lifeline(t, dir)
		must(t, syscall.Mkfifo(dir+"/ping", 0o666))
		victim := exec.Command(os.Args[0], dir, family(t)+`echo up; cat ping; sleep 300`)
		victim.Env = append(os.Environ(), victimVariable+"="+runtime, "IMAGE="+image)
		victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := victim.StdoutPipe()
		must(t, err)
		must(t, victim.Start())
		defer func() { _, _ = victim.Process.Kill(), victim.Wait() }()
		lines := bufio.NewScanner(stdout)
		hear := func(want string) {
			lines.Scan()
			if lines.Text() != want {
				t.Fatalf("the step printed %q, want %q", lines.Text(), want)
			}
		}
		hear("up")

		must(t, syscall.Kill(-victim.Process.Pid, syscall.SIGINT)) // as a terminal does
		go func() { _ = os.WriteFile(dir+"/ping", []byte("still here\n"), 0) }()
		hear("still here")

		must(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
		awaitDeaths()
		run := fmt.Sprint("victim-", victim.Process.Pid)
		if runtime == RuntimeDocker {
			eventually(t, "the container is removed", func() bool { return containersWith(t, runLabel+"="+run) == "" })
		}
		must(t, New(Config{WorkDir: dir + "/work"}).ReleaseRun(model.RunID(run)))
		left, _ := filepath.Glob(dir + "/work/*")
		equal(t, "left in the work folder", strings.Join(left, " "), "")
	})
}

func TestLeftoversAreKilledAndHoldNoPipe(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r, dir := newRig(t, runtime), t.TempDir()
		awaitDeaths := lifeline(t, dir)
		task := r.task(shell(family(t) + "echo done"))
		r.share(task, dir)
		equal(t, "result", r.output(task), "done")
		awaitDeaths()
	}, RuntimeHost, RuntimeSandbox)
}

func TestStopGivesTheWholeGroupItsGrace(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		printed, follow := following()
		r := newRig(t, runtime, follow)
		script := `trap 'echo tidied; exit 0' TERM; echo up; while :; do sleep 0.05; done 2>/dev/null`
		if runtime == RuntimeHost {
			script = "(" + script + ") & wait" // it outlives the group's leader
		}
		stop := r.start(r.task(shell(script)), nil)
		<-printed
		result := stop()
		r.expect(result, model.Failed, model.ReasonStopped, "")
		equal(t, "log", r.printed(result), "up\ntidied\n")
	})
}

func TestAPodSetsItsOwnGrace(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		printed, follow := following()
		r := newRig(t, runtime, follow, func(c *Config) { c.Grace = time.Nanosecond })
		task := r.task(shell(`trap 'sleep 0.2; exit 7' TERM; echo up; while :; do sleep 0.05; done 2>/dev/null`))
		task.Action.Pod.GraceSeconds = new(60)
		stop := r.start(task, nil)
		<-printed
		equal(t, "exit code", exitCode(stop()), 7)
	})
}

func TestWhatIgnoresSIGTERMIsKilled(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		printed, follow := following()
		r, dir := newRig(t, runtime, follow, func(c *Config) { c.Grace = 50 * time.Millisecond }), t.TempDir()
		awaitDeaths := lifeline(t, dir)
		task := r.task(shell(`trap '' TERM; ` + family(t) + `echo up; sleep 300`))
		r.share(task, dir)
		stop := r.start(task, nil)
		<-printed
		result := stop()
		r.expect(result, model.Failed, model.ReasonStopped, "")
		equal(t, "exit code", exitCode(result), 137)
		awaitDeaths()
		if runtime == RuntimeDocker {
			equal(t, "containers", containersWith(t, r.engines.label), "")
		}
	})
}

func TestTimeout(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		for _, timeout := range []time.Duration{1, 2 * time.Millisecond, 5 * time.Millisecond, 100 * time.Millisecond} {
			task := r.task(model.Container{Command: []string{"sleep", "300"}})
			task.Timeout = timeout
			r.expect(r.run(task), model.Failed, model.ReasonTimedOut, "timed out after")
		}
	}, RuntimeHost, RuntimeSandbox)
}

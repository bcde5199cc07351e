package module_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/module"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestCommand(t *testing.T) {
	overBoth(t, func(r *rig) {
		o := r.run("command", object{"cmd": `printf '%s\n' "a b" c\ d '' "\$x\"" > #e`}).ok(object{
			"changed": true, "rc": 0, "stderr": "",
			"cmd":    []string{"printf", `%s\n`, "a b", "c d", "", `\$x"`, ">", "#e"},
			"stdout": "a b\nc d\n\n" + `\$x"` + "\n>\n#e",
		})
		if times := fmt.Sprint(o.get("start"), " ", o.get("delta")); !regexp.MustCompile(`^[-\d]{10} [:\d]{8}\.\d{6} 0:\d\d:\d\d\.\d{6}$`).MatchString(times) {
			r.Errorf("start and delta are %q", times)
		}
		r.run("command", object{"argv": []any{"printf", "%s|", odd, 3, "\x01\x1f"}}).ok(object{"stdout": odd + "|3|\x01\x1f|"})
		r.run("command", object{"cmd": "echo ~/a ${STILE_RUN}x $NO_SUCH $1"}).ok(object{"stdout": r.path("a") + " playx $NO_SUCH $1"})
		r.run("command", object{"cmd": "echo ~ $HOME", "expand_argument_vars": "no"}).ok(object{"stdout": "~ $HOME"})
		me := must(user.Current())
		r.run("command", object{"cmd": "echo ~" + me.Username + "/a ~no-such"}).ok(object{"stdout": me.HomeDir + "/a ~no-such"})
		r.run("command", object{"cmd": "cat", "stdin": odd + "\x00", "strip_empty_ends": false}).ok(object{"stdout": odd + "\x00\n"})
		r.run("command", object{"cmd": "wc -c", "stdin": strings.Repeat("x", 300_000), "stdin_add_newline": false}).ok(nil)
		r.run("command", object{"cmd": "cat"}).ok(object{"stdout": ""})

		r.put(odd+"/-run", "#!/bin/sh\npwd -P; echo .", 0o755)
		r.run("command", object{"cmd": "./-run", "chdir": "~/" + odd}).ok(object{"stdout": r.path(odd) + "\n."})
		r.run("command", object{"cmd": "true", "chdir": r.path("none")}).fails("chdir to").has(object{"rc": nil, "changed": false})
		r.run("command", object{"cmd": "no-such-program"}).fails(`"no-such-program": no such program`).has(object{"rc": 2})
		r.run("command", object{"cmd": "echo 'a"}).fails("quote")
		r.run("command", object{"cmd": " "}).fails("no command")
		r.run("command", object{"cmd": "true", "create": "x"}).fails(`no argument "create"`)
		r.run("command", object{"argv": []string{"echo", "\x00"}}).fails("NUL")
	})
}

func TestCreatesAndRemoves(t *testing.T) {
	overBoth(t, func(r *rig) {
		r.converges("command", object{"argv": []string{"touch", "--", odd}, "chdir": r.dir, "creates": odd})
		r.converges("command", object{"cmd": "touch 'a b.done'", "chdir": r.dir, "creates": "a *.done"})
		r.converges("shell", object{"cmd": "rm ~/*.done", "removes": "~/a b.done"})
		r.run("command", object{"cmd": "false", "creates": r.dir}).ok(object{"rc": 0, "stdout": "skipped, since " + r.dir + " exists"})
	})
}

func TestShell(t *testing.T) {
	overBoth(t, func(r *rig) {
		o := r.run("shell", object{"cmd": "echo out; echo err >&2; exit 97"}).ends(model.Failed, model.ReasonExitCode, "return code 97: err").
			has(object{"rc": 97, "stdout": "out", "stderr": "err", "failed": true, "changed": true, "msg": "non-zero return code"})
		if o.Log == nil || len(o.Log.Chunks) != 2 || *o.Outputs.ExitCode != 97 {
			r.Errorf("the log is %+v", o.Log)
		}
		r.run("shell", object{"cmd": "a b", "executable": r.put("own", "#!/bin/sh\necho \"own $2\"", 0o755)}).ok(object{"stdout": "own a b"})
		r.run("shell", object{"cmd": "kill -9 $$"}).has(object{"rc": 137, "stderr": ""})
		r.run("shell", object{"cmd": `printf 'a\377'`}).ok(object{"stdout": "a\ufffd"})

		// A process in the background holds the output open until the test ends.
		check(syscall.Mkfifo(r.path("gate"), 0o600))
		gate := must(os.OpenFile(r.path("gate"), os.O_RDWR, 0))
		defer gate.Close()
		r.run("shell", object{"cmd": "exec 3<~/gate; cat <&3 & echo started"}).ok(object{"stdout": "started"})

		task := r.task("shell", object{"cmd": `printf %s "$A|$STILE_IDEMPOTENCY_KEY|$PATH"`})
		task.Action.Module.Env = map[string]string{"A": odd, "PATH": "/none"}
		r.perform(r.Context(), task).ok(object{"stdout": odd + "|run-7|/none"})
		task.Action.Module.Env = map[string]string{"A;B": ""}
		r.perform(r.Context(), task).ends(model.Error, model.ReasonCannotStart, "cannot be the name")
	})
}

func TestNoLog(t *testing.T) {
	r := localRig(t)
	task := r.task("shell", object{"cmd": "echo hunter2 >&2; false"})
	task.Action.Module.NoLog = true
	o := r.perform(t.Context(), task).has(object{"stderr": "hunter2"})
	if o.Log != nil || len(r.printed) > 0 || o.Message != "shell failed; no_log hides why" {
		t.Errorf("got the log %v and the message %q", o.Log, o.Message)
	}
}

func TestLargeOutputIsCut(t *testing.T) {
	t.Parallel()
	o := localRig(t).run("shell", object{"cmd": `head -c 9000000 /dev/zero | tr '\0' x`}).ok(object{"truncated": true, "rc": 0})
	if size := len(*o.Outputs.Result); size > model.MaxValueBytes || o.Log.Blob == "" || o.Message == "" {
		t.Errorf("the result has %d bytes, the log is %+v, and the message %q", size, o.Log, o.Message)
	}
}

func TestLocalProcess(t *testing.T) {
	r := localRig(t, "STILE_TOKEN=a", "STILE_SECRET_X_Y=b", "KEPT=c")
	r.run("command", object{"cmd": `sh -c 'echo $PPID $(pwd -P) $STILE_TOKEN $STILE_SECRET_X_Y $KEPT'`, "creates": "none"}).
		ok(object{"stdout": fmt.Sprint(os.Getpid(), " ", r.dir, " c")})
	task := r.task("command", object{"cmd": "ls -A"})
	task.Host.Dir = r.path("gone")
	r.perform(t.Context(), task).ok(object{"stdout": ""})
}

// lingering is a command whose processes all hold the pipe "alive" open, and shrug off SIGTERM.
const lingering = `exec 9>"$1/alive"; trap '' TERM; sleep 600 & echo started; wait`

// watch returns a task that runs until it is killed, and a wait for the end of all its processes.
func (r *rig) watch() (task *model.Task, awaitEnd func()) {
	check(syscall.Mkfifo(r.path("alive"), 0o666))
	check(os.Chmod(r.path("alive"), 0o666))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		pipe := must(os.Open(r.path("alive")))
		defer pipe.Close()
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return r.task("command", object{"argv": []string{"sh", "-c", lingering, "sh", r.dir}}), func() {
		r.Helper()
		select {
		case <-ended:
		case <-time.After(time.Minute):
			r.Fatal("the task's processes live on")
		}
	}
}

func (r *rig) stops(becomeUser string) {
	task, awaitEnd := r.watch()
	task.Action.Module.BecomeUser = becomeUser
	ctx, stop := context.WithCancel(r.Context())
	done := r.start(ctx, task)
	stop()
	(<-done).ends(model.Failed, model.ReasonStopped, "stopped").has(object{"stdout": "started", "failed": true})
	awaitEnd()
}

func TestStopEndsEveryProcess(t *testing.T) {
	overBoth(t, func(r *rig) { r.stops("") })
}

func TestTimeout(t *testing.T) {
	overBoth(t, func(r *rig) {
		task := r.task("command", object{"cmd": "sleep 600"})
		task.Timeout = 200 * time.Millisecond
		r.perform(r.Context(), task).ends(model.Failed, model.ReasonTimedOut, "timed out after 200ms")
		r.run("command", object{"cmd": "true"}).ok(nil)
	})
}

func TestAServiceOutlivesItsTaskAndUs(t *testing.T) {
	overBoth(t, func(r *rig) {
		var ends [2]*os.File
		for i, name := range []string{"requests", "replies"} {
			check(syscall.Mkfifo(r.path(name), 0o600))
			ends[i] = must(os.OpenFile(r.path(name), os.O_RDWR, 0))
			defer ends[i].Close() // which ends the service
		}
		r.run("shell", object{"cmd": "exec 3<~/requests 4>~/replies; nohup cat <&3 >&4 &"}).ok(nil)
		check(r.executor.Close())

		must(ends[0].WriteString("?"))
		_ = ends[1].SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := ends[1].Read(make([]byte, 1)); err != nil {
			r.Fatalf("the service does not answer: %v", err)
		}
	})
}

func TestARunningTaskEndsWithOurDeath(t *testing.T) {
	const variable = "STILE_TEST_VICTIM"
	if dir := os.Getenv(variable); dir != "" {
		r := newRig(t, dir, model.Connection{Local: true}, module.Config{})
		done := r.start(t.Context(), r.task("command", object{"argv": []string{"sh", "-c", lingering, "sh", dir}}))
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		<-done
	}
	r := localRig(t)
	_, awaitEnd := r.watch()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+r.dir, "TMPDIR="+r.dir)
	if err := victim.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("the victim ended with %v", err)
	}
	awaitEnd()
}

func TestBecome(t *testing.T) {
	if exec.Command(testenv.Tool(t, "sudo"), "-n", "-u", "nobody", "true").Run() != nil {
		testenv.Missing(t, "this test needs sudo with no password")
	}
	nobody := must(user.Lookup("nobody"))
	overBoth(t, func(r *rig) {
		r.dir = must(os.MkdirTemp("/tmp", "stile-become-"))
		defer os.RemoveAll(r.dir)
		check(os.Chmod(r.dir, 0o777))
		become := func(name string, task *model.Task) outcome {
			task.Action.Module.BecomeUser, task.Action.Module.Env = name, map[string]string{"A": odd}
			return r.perform(r.Context(), task)
		}
		become("nobody", r.task("shell", object{"cmd": `printf %s "$(id -un) $A$(cat)"`, "stdin": "in"})).ok(object{"stdout": "nobody " + odd + "in"})
		become("nobody", r.task("command", object{"cmd": "echo ~"})).ok(object{"stdout": nobody.HomeDir})
		become("nobody", r.task("copy", object{"dest": r.path(odd), "content": "x"})).ok(object{"uid": must(strconv.Atoi(nobody.Uid))})
		become("no-such-user", r.task("command", object{"cmd": "true"})).fails("cannot become no-such-user")

		// What cannot be seen is not reported as gone.
		check(os.Mkdir(r.path("private"), 0o700))
		become("nobody", r.task("file", object{"path": r.put("private/a", "", 0o600), "state": "absent"})).fails("Permission denied")

		for len(r.printed) > 0 {
			<-r.printed
		}
		r.stops("nobody")
	})
}

func BenchmarkCommand(b *testing.B) {
	for name, r := range map[string]*rig{"local": localRig(b), "ssh": newServer(b).rig(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.run("command", object{"cmd": "true"}).ok(nil)
			}
		})
	}
}

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// runScript runs a shell script in dir, and returns its exit code.
func runScript(ctx context.Context, t *testing.T, dir, script string, stdout io.Writer) int {
	t.Helper()
	s, err := NewSupervisor(t.TempDir(), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	code, err := s.Run(ctx, Command{
		Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ(), Dir: dir, Stdout: stdout, Stderr: io.Discard,
	})
	if err != nil {
		t.Fatal(err)
	}
	return code
}

// hookedWriter calls first before it takes its first write.
type hookedWriter struct {
	first func()
	text  strings.Builder
}

func (w *hookedWriter) Write(p []byte) (int, error) {
	if w.text.Len() == 0 {
		w.first()
	}
	return w.text.Write(p)
}

func TestASlowWriterLosesNothing(t *testing.T) {
	t.Parallel()
	out := &hookedWriter{first: func() { time.Sleep(2 * pipePatience) }}
	if code := runScript(t.Context(), t, "", "head -c 60000 /dev/zero", out); code != 0 || out.text.Len() != 60000 {
		t.Fatalf("got exit code %d and %d bytes", code, out.text.Len())
	}
}

// The filter stands for `exec > >(tee log)`. It prints only once the shell has gone.
func TestAFilterMayFinishAfterItsProgram(t *testing.T) {
	t.Parallel()
	const script = `mkfifo pipe; (sort < pipe; echo sorted) & exec > pipe; echo b; echo a`
	// It has only pipePatience, which a loaded machine may not grant each time.
	for range 10 {
		var out strings.Builder
		runScript(t.Context(), t, t.TempDir(), script, &out)
		if out.String() == "a\nb\nsorted\n" {
			return
		}
	}
	t.Error("what the filter printed is lost")
}

func TestAChildWithItsOutputElsewhereHasItsGrace(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	dir := t.TempDir()
	const script = `(trap 'sleep 0.1; touch tidied; exit' TERM; echo up; exec > log 2>&1; while :; do sleep 0.05; done) & wait`
	runScript(ctx, t, dir, script, &hookedWriter{first: stop})
	if _, err := os.Stat(filepath.Join(dir, "tidied")); err != nil {
		t.Errorf("the child was killed before it had tidied up: %v", err)
	}
}

// The cleaner runs the same script at Close as after our death.
func TestTheCleanerFindsAProgramWhoseGroupIsNotYetListed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("marks are read from /proc")
	}
	t.Parallel()
	for _, keepChildren := range []bool{false, true} {
		s, err := NewSupervisor(t.TempDir(), time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		g := group{mark: s.newMark(keepChildren)}
		// It starts nothing, since a process shows no mark in the middle of an exec.
		program := exec.CommandContext(t.Context(), "sh", "-c", "echo; read -r line")
		input, err := program.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		program.Env = append(Unmarked(os.Environ()), g.mark)
		program.Stdout = &hookedWriter{first: func() { s.Close(); _ = input.Close() }}
		if keepChildren {
			err = s.groups.list(s.groups.reserve(), g)
		}
		err = errors.Join(err, program.Run())
		if err == nil || err.Error() != "signal: killed" {
			t.Errorf("with KeepChildren %t, the program ended with %v", keepChildren, err)
		}
	}
}

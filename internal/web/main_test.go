package web

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// patience bounds every wait, so that a hang is a failure with a cause.
const patience = time.Minute

// scratch holds the binary that the tests run.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "stile-web-test-"); err != nil {
		panic(err)
	}
	status := m.Run()
	closeBrowser()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

var build = sync.OnceValue(func() error { return testenv.Build(scratch, testenv.Module+"cmd/stile") })

// machine is a user's shell, in a folder that starts with testdata, and with runs of its own.
type machine struct {
	t   testing.TB
	dir string
}

func newMachine(t testing.TB) *machine {
	t.Helper()
	testenv.Tool(t, "chromium")
	m := &machine{t, t.TempDir()}
	m.check(build())
	m.check(os.CopyFS(m.dir, os.DirFS("testdata")))
	return m
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(name, text string) {
	m.t.Helper()
	m.check(os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

func (m *machine) command(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.Dir, command.WaitDelay = m.dir, patience
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.Env = []string{
		"PATH=" + scratch + string(os.PathListSeparator) + os.Getenv("PATH"), "STILE_HOME=" + filepath.Join(m.dir, ".home"), "WORK=" + m.dir,
		"STILE_RUNTIME=sandbox", // so that no image is pulled
	}
	for name, value := range testenv.AWSVariables("http://127.0.0.1:1") {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// try runs a command line, and returns all that it printed.
func (m *machine) try(line string) (output string, status int) {
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	command := m.command(ctx, line)
	printed, _ := command.CombinedOutput()
	return string(printed), command.ProcessState.ExitCode()
}

// exits runs a command line that must end with a status.
func (m *machine) exits(want int, line string) string {
	m.t.Helper()
	output, status := m.try(line)
	if status != want {
		m.t.Fatalf("%s: exit status %d, want %d\n%s", line, status, want, output)
	}
	return output
}

// start leaves a command running for the length of the test, and returns the first match in what it prints.
func (m *machine) start(line string, ready *regexp.Regexp) string {
	m.t.Helper()
	command := m.command(m.t.Context(), "exec env "+line+" 2>&1")
	output, err := command.StdoutPipe()
	m.check(err)
	m.check(command.Start())
	m.t.Cleanup(func() { _ = command.Wait() })
	defer time.AfterFunc(patience, func() { _ = command.Cancel() }).Stop()
	printed := ""
	for lines := bufio.NewScanner(output); lines.Scan(); printed += lines.Text() + "\n" {
		if match := ready.FindString(lines.Text()); match != "" {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would block the command
			return match
		}
	}
	m.t.Fatalf("%s printed nothing like %s:\n%s", line, ready, printed)
	return ""
}

var pageAddress = regexp.MustCompile(`http://\S+/#token=\S+`)

// serve starts stile serve, and opens the address that it prints.
func (m *machine) serve() *tab {
	m.t.Helper()
	return openTab(m.t, m.start("stile serve --listen 127.0.0.1:0", pageAddress))
}

// submit is serve, with a workflow that the server drives, so that it cannot outlive the test.
func (m *machine) submit(file string) *tab {
	m.t.Helper()
	p := m.serve()
	m.exits(0, p.variables()+" stile submit "+file)
	return p
}

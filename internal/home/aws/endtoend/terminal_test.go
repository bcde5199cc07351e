//go:build aws

package endtoend

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

// terminal is a user of the stack, with the emulator's dummy keys, in a folder that has a copy of testdata.
type terminal struct {
	*testing.T
	*rig
	dir, endpoint string
}

func newTerminal(t *testing.T, r *rig) terminal {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	return terminal{T: t, rig: r, dir: dir, endpoint: r.gateway}
}

func (u terminal) command(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(u.Context(), name, args...)
	command.Dir = u.dir
	command.Env = append(os.Environ(), "STILE_ENDPOINT="+u.endpoint, "STILE_REGION="+emulator.Region, "STILE_TOKEN=", "STILE_HOME="+filepath.Join(u.dir, ".home"))
	return command
}

// stileCommand splits a line at its spaces. In it $URL stands for the site's.
func (u terminal) stileCommand(line string) *exec.Cmd {
	return u.command(filepath.Join(u.Bin, "stile"), strings.Fields(strings.ReplaceAll(line, "$URL", u.site.url))...)
}

// stile runs a command that must exit with a status, and print something for each pattern.
func (u terminal) stile(status int, line string, patterns ...string) (output string) {
	u.Helper()
	command := u.stileCommand(line)
	defer time.AfterFunc(emulator.Patience, func() { _ = command.Cancel() }).Stop()
	printed, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		u.Fatalf("stile %s: got %v, want exit status %d\n%s", line, err, status, printed)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).Match(printed) {
			u.Errorf("stile %s printed nothing like %s:\n%s", line, pattern, printed)
		}
	}
	return string(printed)
}

// await repeats a command until it prints something for a pattern.
func (u terminal) await(line, pattern string) {
	u.Helper()
	emulator.Eventually(u, pattern+" from stile "+line, func() bool {
		return regexp.MustCompile("(?m)" + pattern).MatchString(u.stile(0, line))
	})
}

// edit replaces some text in one of the folder's files.
func (u terminal) edit(file, old, replacement string) {
	u.Helper()
	check(u.T, os.WriteFile(filepath.Join(u.dir, file), []byte(strings.Replace(u.read(file), old, replacement, 1)), 0o600))
}

func (u terminal) read(file string) string {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(u.dir, file))
	check(u.T, err)
	return string(text)
}

func (u terminal) expectRequests(word string, want int) {
	u.Helper()
	if got := len(u.site.requests(word)); got != want {
		u.Errorf("the site was asked for %s %d times, want %d", word, got, want)
	}
}

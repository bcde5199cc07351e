package runner

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const adopterVariable = "STILE_TEST_ADOPTER"

// The test plays Lambda's first process, and a copy of it plays the runner, which may adopt nothing.
func TestOrphansThatAnotherProcessAdoptsAreKilled(t *testing.T) {
	if adopter, err := strconv.Atoi(os.Getenv(adopterVariable)); err == nil {
		leaveAndKillOrphans(t, adopter)
		return
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	extension := exec.Command("sleep", "60")
	if err := extension.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = extension.Process.Kill()
		_ = extension.Wait()
	}()
	runner := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	runner.Env = append(os.Environ(), fmt.Sprint(adopterVariable, "=", os.Getpid()))
	if output, err := runner.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	if !isAlive(strconv.Itoa(extension.Process.Pid)) {
		t.Error("a process that was there before the step was killed too")
	}
}

func leaveAndKillOrphans(t *testing.T, adopter int) {
	left := orphansOf(adopter)
	// It ends at once, and leaves a shell that has a child of its own.
	step := exec.CommandContext(t.Context(), "sh", "-c", `sh -c 'sleep 60 >&- & echo $$ $!; exec >&-; wait' 2>&- &`)
	output, err := step.Output()
	pids := strings.Fields(string(output))
	if err != nil || len(pids) != 2 || !isAlive(pids[0]) || !isAlive(pids[1]) {
		t.Fatalf("the step left %q: %v", pids, err)
	}
	left.kill()
	if isAlive(pids[0]) || isAlive(pids[1]) {
		t.Errorf("of %q, one is still running", pids)
	}
}

func isAlive(pid string) bool {
	p, exists := readProcess(pid)
	return exists && !p.ended
}

package process

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// Cleaner is a shell that waits for this process to end, however it ends, and
// then cleans up. It learns of the end when a pipe that only we hold is closed.
type Cleaner struct {
	shell    *exec.Cmd
	lifeline *os.File
}

// StartCleaner arranges for a shell script to run at Close, or after our death.
// In it, $closed is empty in the second case. files are its descriptors from 3.
func StartCleaner(script string, args, env []string, files ...*os.File) (*Cleaner, error) {
	waiting, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer waiting.Close()
	script = "trap '' HUP INT TERM; read -r closed\n" + script
	shell := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        slices.Concat([]string{"sh", "-c", script, "stile-cleaner"}, args),
		Env:         env,
		Dir:         "/",
		Stdin:       waiting,
		ExtraFiles:  files,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // beyond the reach of the terminal's signals
	}
	if err := shell.Start(); err != nil {
		_ = lifeline.Close()
		return nil, fmt.Errorf("start the cleaner of the steps' processes: %w", err)
	}
	return &Cleaner{shell: shell, lifeline: lifeline}, nil
}

// Close runs the script and waits for it. The script's status means nothing.
func (c *Cleaner) Close() {
	_, _ = c.lifeline.WriteString("closed\n")
	_ = c.lifeline.Close()
	_ = c.shell.Wait()
}

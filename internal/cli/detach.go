package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/process"
	"github.com/stile-workflows/stile/internal/home/laptop"
)

// detachedVerb is the hidden command of a process that drives a run in the background.
const detachedVerb = "__drive"

// driveDetached returns once another process has the run, so that it is never seen unattended.
func driveDetached(id model.RunID) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := laptop.DefaultDir()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(dir, "detached.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	driver := &exec.Cmd{
		Path: self, Args: []string{self, detachedVerb, string(id)}, Env: process.Unmarked(os.Environ()), Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // beyond the reach of the terminal's signals
	}
	word, err := driver.StdoutPipe()
	if err != nil {
		return err
	}
	if err := driver.Start(); err != nil {
		return err
	}
	if _, err := bufio.NewReader(word).ReadString('\n'); err != nil {
		return fmt.Errorf("its process ended (%w); see %s, and then use 'stile continue'", errors.Join(driver.Wait(), err), log.Name())
	}
	go driver.Wait() //nolint:errcheck // The run says how it went.
	return nil
}

func (a *app) detachedCommand() *cobra.Command {
	return &cobra.Command{
		Use: detachedVerb + " UID", Hidden: true, Args: arguments,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, release := untilInterrupted(command.Context())
			defer release()
			here := &thisMachine{app: a, driverFailed: func(run model.RunID, err error) {
				a.err.Error(fmt.Sprintf("%s run %s: %v", time.Now().Format(time.DateTime), run, err))
			}}
			a.chosen = here // whatever the endpoint
			if _, err := here.open(); err != nil {
				return err
			}
			if err := here.home.Start(ctx, model.RunID(args[0]), 0); err != nil {
				return err
			}
			a.out.Print("driving")
			if here.home.Wait(ctx) != nil {
				return errInterrupted
			}
			return nil
		},
	}
}

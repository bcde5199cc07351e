package pod

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// engineBox runs a container from its image, with docker or podman.
type engineBox struct {
	*attempt
	launch *launch
	engine engine
	image  image.Pin
	dir    string
	// view has the container's mounts. Its root holds the inputs that lie in none
	// of them, which are listed in staged and mounted one by one, as Argo does.
	view   *rootfs.View
	staged []rootfs.Mount
	// name is that of the container of the latest run, if there was one.
	name atomic.Pointer[string]
}

func (a *attempt) newEngineBox(ctx context.Context, l *launch) (box, error) {
	keeper := &a.executor.engines
	if err := keeper.open(ctx); err != nil {
		return nil, err
	}
	pin, err := a.engineImage(ctx, l)
	if err != nil {
		return nil, unavailable(l.Image, err)
	}
	if l.Security.NonRoot && namesRoot(l.userOver(pin.Config.User)) {
		return nil, errRunsAsRoot
	}
	root, err := a.scratch.folder("inputs")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(a.scratch.runDir, containersMarker), nil, 0o600); err != nil {
		return nil, err
	}
	dir := path.Clean(absolute(absolute("/", pin.Config.WorkingDir), l.WorkingDir))
	b := &engineBox{attempt: a, launch: l, engine: keeper.engine, image: pin, dir: dir, view: &rootfs.View{Root: root}}
	if err := a.addMounts(b.view, l, b.dir); err != nil {
		return nil, err
	}
	return b, l.writeScript(b.place)
}

func (b *engineBox) place(name string) (string, error) {
	name = path.Clean(absolute(b.dir, name))
	onHost, err := b.view.Own(name)
	if err == nil && !b.view.Mounted(name) {
		b.staged = append(b.staged, rootfs.Mount{Source: onHost, Target: name})
	}
	return onHost, err
}

func (b *engineBox) mounts() []rootfs.Mount { return slices.Concat(b.view.Mounts(), b.staged) }

func (b *engineBox) run(ctx context.Context, to streams) (int, error) {
	b.release()
	if err := b.stageWorkingDir(ctx); err != nil {
		return 0, err
	}
	envFile, byName, err := splitEnvironment(b.launch.env)
	if err != nil {
		return 0, err
	}
	variables, err := process.PipeFrom(envFile)
	if err != nil {
		return 0, err
	}
	defer variables.Close()
	name := "stile-" + strings.ToLower(rand.Text())
	b.name.Store(&name)

	var complaint process.LastWords
	command := b.engine.command(streams{stdout: to.stdout, stderr: io.MultiWriter(to.stderr, &complaint)}, b.runArgs(name, byName)...)
	command.Env, command.Stdin, command.Grace = environment(command.Env).with(byName), variables, to.grace
	command.Terminate = func() bool {
		_, err := b.engine.insist("kill", "--signal", "TERM", name)
		return err == nil
	}
	stopWatching := b.watchStart(ctx, name, to.started)
	code, err := b.supervisor.Run(ctx, command)
	stopWatching()
	if ctx.Err() != nil {
		_, _ = b.engine.insist("kill", name) // the death of the engine's client does not end it
		return code, err
	}
	if err != nil || code == 0 || b.hasStarted(ctx, name) {
		return code, err
	}
	return 0, engineFault(cmp.Or(complaint.String(), fmt.Sprint("the engine ended with exit code ", code)))
}

// stageWorkingDir makes up for podman, which creates no working folder.
func (b *engineBox) stageWorkingDir(ctx context.Context) error {
	inStaged := slices.ContainsFunc(b.staged, func(m rootfs.Mount) bool {
		_, err := os.Lstat(m.Source)
		return err == nil && rootfs.Within(b.dir, m.Target)
	})
	if !b.engine.podman || b.launch.WorkingDir == "" || inStaged || b.view.Mounted(b.dir) ||
		!b.executor.engines.lacksFolder(ctx, b.image.EngineID, b.dir) {
		return nil
	}
	onHost, err := b.place(b.dir)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(onHost, 0o755), os.Chmod(onHost, openToAll))
}

// watchStart calls started once the container runs, if anything waits for that.
func (b *engineBox) watchStart(ctx context.Context, name string, started func()) (stop func()) {
	if !b.pod.Daemon && len(b.sidecars) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep(ctx, 100*time.Millisecond) {
			if b.hasStarted(ctx, name) {
				started()
				return
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// hasStarted tells the command's exit code from the engine's own.
func (b *engineBox) hasStarted(ctx context.Context, name string) bool {
	status, _ := b.engine.ask(ctx, "container", "inspect", "--format", "{{.State.Status}}", name)
	return slices.Contains([]string{"running", "paused", "stopping", "stopped", "exited"}, status)
}

func engineFault(complaint string) error {
	switch lower := strings.ToLower(complaint); {
	case strings.Contains(lower, "argument list too long"):
		return syscall.E2BIG
	case strings.Contains(lower, "exec: ") || strings.Contains(lower, "executable file"):
		return cannotRun("the command was not found in the image, or is not executable: %s", complaint)
	default:
		return errors.New("the container could not be started: " + complaint)
	}
}

func (b *engineBox) probe(ctx context.Context, argv []string) (int, error) {
	return b.supervisor.Run(ctx, b.engine.command(unheard, append([]string{"exec", *b.name.Load()}, argv...)...))
}

// release leaves a container that it cannot remove to the cleaner.
func (b *engineBox) release() {
	if name := b.name.Load(); name != nil {
		_, _ = b.engine.insist("rm", "--force", "--volumes", *name)
	}
}

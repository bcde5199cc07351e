package pod

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/process"
)

const (
	// enginePatience bounds the engine's commands that should be quick.
	enginePatience = 30 * time.Second
	// The labels by which containers are found: of one Executor, and of one run.
	ownerLabel = "stile.owner"
	runLabel   = "stile.run"
	// containersMarker is a file in the folder of each run that has used the engine.
	containersMarker = "containers"
)

// removeScript removes the containers with the label $2. After our death it looks
// again, since the engine may have been making one.
const removeScript = `
remove() { for id in $("$1" ps --all --quiet --filter "label=$2"); do "$1" rm --force --volumes "$id"; done; }
remove "$@"
[ -n "$closed" ] || { sleep 3; remove "$@"; }`

// engine is the command line of docker or podman.
type engine struct {
	path   string
	podman bool
}

// findEngine returns the first engine that answers.
func findEngine(ctx context.Context) (engine, error) {
	ctx, cancel := context.WithTimeout(ctx, enginePatience)
	defer cancel()
	var complaints []string
	for _, name := range []string{"docker", "podman"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		e := engine{path: path}
		if _, err := e.ask(ctx, "ps", "--quiet"); err != nil {
			complaints = append(complaints, err.Error())
			continue
		}
		version, _ := e.ask(ctx, "--version") // docker may be podman by another name
		e.podman = name == "podman" || strings.Contains(version, "podman")
		return e, nil
	}
	if len(complaints) == 0 {
		return engine{}, errors.New("the docker runtime needs docker or podman: install one")
	}
	return engine{}, fmt.Errorf("the docker runtime needs an engine that answers: start docker or podman (%s)", strings.Join(complaints, "; "))
}

// ask runs one of the engine's commands, and returns what it printed.
func (e engine) ask(ctx context.Context, args ...string) (string, error) {
	var complaint process.LastWords
	command := exec.CommandContext(ctx, e.path, args...)
	command.Stderr, command.WaitDelay = &complaint, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s", filepath.Base(e.path), args[0], cmp.Or(complaint.String(), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// insist is ask for what must be done even though the step was stopped.
func (e engine) insist(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
	defer cancel()
	return e.ask(ctx, args...)
}

// engineKeeper finds the engine when it is first needed, and sees to it that no container outlives us.
type engineKeeper struct {
	mu      sync.Mutex
	engine  engine
	cleaner *process.Cleaner
	// label marks our containers.
	label string
	// present has the id of each image that is known to be there.
	present sync.Map
	// lacking remembers the answers of lacksFolder.
	lacking sync.Map
}

func (k *engineKeeper) open(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cleaner != nil {
		return nil
	}
	var err error
	if k.engine, err = findEngine(ctx); err != nil {
		return err
	}
	k.label = ownerLabel + "=" + rand.Text()
	k.cleaner, err = process.StartCleaner(removeScript, []string{k.engine.path, k.label}, process.Unmarked(os.Environ()))
	return err
}

func (k *engineKeeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cleaner != nil {
		k.cleaner.Close()
		k.cleaner = nil
	}
}

// lacksFolder asks podman to start nothing in a folder of an image, and reads its refusal.
func (k *engineKeeper) lacksFolder(ctx context.Context, image, dir string) bool {
	key := [2]string{image, dir}
	if lacks, known := k.lacking.Load(key); known {
		return lacks.(bool)
	}
	_, err := k.engine.ask(ctx, "run", "--rm", "--label", k.label, "--workdir", dir, "--entrypoint", "/.stile/nothing", "--", image)
	lacks := err != nil && strings.Contains(err.Error(), "does not exist on container")
	if ctx.Err() == nil {
		k.lacking.Store(key, lacks)
	}
	return lacks
}

// command is one of the engine's that may last, and so needs a supervisor.
func (e engine) command(to streams, args ...string) process.Command {
	return process.Command{
		Path: e.path, Args: append([]string{e.path}, args...), Env: os.Environ(),
		Stdout: to.stdout, Stderr: to.stderr, Unmarked: true,
	}
}

// removeContainersOf removes what is left of a run when even the cleaner was killed.
func removeContainersOf(run model.RunID, runDir string) error {
	if _, err := os.Stat(filepath.Join(runDir, containersMarker)); err != nil {
		return nil
	}
	e, err := findEngine(context.Background())
	if err != nil {
		return err
	}
	ids, err := e.insist("ps", "--all", "--quiet", "--filter", "label="+runLabel+"="+string(run))
	if err == nil && ids != "" {
		_, err = e.insist(append([]string{"rm", "--force", "--volumes"}, strings.Fields(ids)...)...)
	}
	return err
}

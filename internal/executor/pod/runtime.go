package pod

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/stile-workflows/stile/internal/executor/process"
)

// The runtimes, as --runtime and model.Host name them.
const (
	RuntimeHost    = "host"
	RuntimeSandbox = "sandbox"
	RuntimeBuiltin = "builtin"
	RuntimeDocker  = "docker"
)

// Runtimes lists them, those that use images first.
var Runtimes = []string{RuntimeDocker, RuntimeBuiltin, RuntimeSandbox, RuntimeHost}

// RuntimeVariable names the runtime where no flag does.
const RuntimeVariable = "STILE_RUNTIME"

// UsesImages reports whether a runtime's containers have their images' files.
func UsesImages(runtime string) bool { return runtime == RuntimeDocker || runtime == RuntimeBuiltin }

// ChooseRuntime returns the runtime for containers with an image: the one asked
// for, if it can work here; else docker if an engine answers, else the builtin one.
// It never chooses one that does not use images. It starts processes, so call
// it only for a workflow that has an image.
func ChooseRuntime(ctx context.Context, asked string) (runtime string, err error) {
	switch asked {
	case RuntimeHost:
	case RuntimeSandbox, RuntimeBuiltin:
		err = checkSandbox(ctx)
	case RuntimeDocker:
		_, err = findEngine(ctx)
	case "":
		return defaultRuntime(ctx)
	default:
		err = unknownRuntime(asked)
	}
	if err != nil {
		return "", err
	}
	return asked, nil
}

func defaultRuntime(ctx context.Context) (string, error) {
	_, noEngine := findEngine(ctx)
	if noEngine == nil {
		return RuntimeDocker, nil
	}
	if err := checkSandbox(ctx); err != nil {
		return "", fmt.Errorf("steps with an image cannot run here: %w; %w; "+
			"or pass --runtime host to run their commands on this machine, unconfined", noEngine, err)
	}
	return RuntimeBuiltin, nil
}

func unknownRuntime(name string) error {
	return fmt.Errorf("there is no runtime %q; set --runtime or $%s to docker, builtin, sandbox or host", name, RuntimeVariable)
}

func checkSandbox(ctx context.Context) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}
	var complaint process.LastWords
	options := slices.Concat([]string{"--ro-bind", "/", "/"}, isolation(), systemFolders(""))
	trial := exec.CommandContext(ctx, bwrap, append(options, "/bin/sh", "-c", ":")...)
	trial.Stderr = &complaint
	if err := trial.Run(); err != nil {
		return fmt.Errorf("bubblewrap cannot make a sandbox (%w: %s): allow it user namespaces, by sysctl or AppArmor", err, &complaint)
	}
	return nil
}

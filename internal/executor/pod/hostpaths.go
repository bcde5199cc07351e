package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/pod/sharedpath"
)

// awaitPaths waits until no other step has the paths of this machine that are this one's inputs and outputs.
func (a *attempt) awaitPaths(ctx context.Context) (err error) {
	step := sharedpath.Step{Run: string(a.task.Run), Name: a.task.Name, Daemon: a.pod.Daemon}
	for _, input := range a.task.Inputs {
		step.Inputs = a.addShared(step.Inputs, input.Path)
	}
	for _, file := range a.task.Files {
		step.Parameters = a.addShared(step.Parameters, file.Path)
	}
	step.Outputs = slices.Clone(step.Parameters)
	for _, output := range a.task.Artifacts {
		step.Outputs = a.addShared(step.Outputs, output.Path)
	}
	if len(step.Inputs)+len(step.Outputs) == 0 {
		return nil
	}
	told := false
	a.turn, err = sharedpath.Await(ctx, step, func(holder, path string) {
		if !told {
			a.remark(fmt.Sprintf("waiting for %s, which %s also uses; with a relative path, or an image, both could run at once", path, holder))
		}
		told = true
	})
	return err
}

func (a *attempt) remark(text string) {
	stream := a.log.Stream(model.MainContainer, true)
	fmt.Fprintln(stream, a.printable("stile: "+text))
	_ = stream.Close()
}

// addShared adds a path of the main container's to a list, if that is one that other steps can reach too.
func (a *attempt) addShared(paths []string, path string) []string {
	i := slices.IndexFunc(a.pod.Containers, func(c model.Container) bool { return c.Name == model.MainContainer })
	if path == "" || i < 0 || a.executor.config.InImage || a.pod.Kube != nil {
		return paths
	}
	main := a.pod.Containers[i]
	if main.WorkingDir != "" {
		path = absolute(absolute(a.task.Host.Dir, main.WorkingDir), path)
	}
	if main.Image != "" && a.task.Host.Runtime != RuntimeHost || !filepath.IsAbs(path) {
		return paths
	}
	path, err := (&rootfs.View{Root: "/"}).Locate(path)
	if err != nil || path == "/" || rootfs.Within(path, "/dev") || rootfs.Within(path, "/proc") {
		return paths
	}
	return append(paths, path)
}

// withoutForeign returns where to read an output, less the files that other steps have left at its path.
func (a *attempt) withoutForeign(onHost string, parameter bool) (string, error) {
	if a.turn == nil {
		return onHost, nil
	}
	foreign := a.turn.Foreign(onHost, parameter)
	if len(foreign) == 0 {
		return onHost, nil
	}
	a.remark(fmt.Sprintf("what another step left at %s is not taken for this one's output", onHost))
	if foreign[0] == onHost {
		return "", errAbsent
	}
	dir, err := a.scratch.folder("output")
	if err != nil {
		return "", err
	}
	// As an image, the folder is copied: a hard link would change its files' stamps.
	view, own := &rootfs.View{Root: filepath.Join(dir, "empty"), Image: onHost}, filepath.Join(dir, "own")
	if err := os.Mkdir(view.Root, 0o755); err != nil {
		return "", err
	}
	if err := view.Gather("/", own); err != nil {
		return "", err
	}
	for _, name := range foreign {
		name = own + strings.TrimPrefix(name, onHost)
		if removal := os.Remove(name); !rootfs.Missing(removal) {
			err = errors.Join(err, removal)
		}
		for dir := filepath.Dir(name); dir != own && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	return own, err
}

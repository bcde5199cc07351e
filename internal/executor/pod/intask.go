package pod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/pod/layout"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

// leaderBox is the container that we are in, as the leader of a task that ECS has made.
type leaderBox struct {
	*hostBox
	// writable shows each read-only volume as one that can take an input.
	writable rootfs.View
}

func (b *leaderBox) place(path string) (string, error) {
	return b.writable.Locate(absolute(b.dir, path))
}

// newTaskBox returns a container that ECS has made, once it is ready for its command.
func (a *attempt) newTaskBox(ctx context.Context, l *launch) (box, error) {
	reference := layout.Image(a.pod, l.Container)
	config, index := a.executor.config.TaskImages[reference].Config, a.indexOf(l.Container)
	script, err := a.shareScript(l)
	if err != nil {
		return nil, err
	}
	argv := config.Argv(l.command, l.argsWith(script))
	if len(argv) == 0 {
		return nil, fmt.Errorf("there is no command, and the image %s has no entry point; add a command", reference)
	}
	s := a.setupOf(l, config)
	if index != layout.Leader(a.pod) {
		b := &neighbourBox{socket: socketOf(a.executor.config.WorkDir, layout.Name(index)), setup: s, argv: argv}
		_, err := b.send(ctx, nil, unheard)
		return b, err
	}
	here, err := (&resident{supervisor: a.supervisor, inherited: a.executor.inherited}).prepare(s)
	if err != nil {
		return nil, err
	}
	here.argv = argv
	return newLeaderBox(here, s.Mounted)
}

func newLeaderBox(here *hostBox, mounted []layout.Mount) (box, error) {
	b := &leaderBox{hostBox: here, writable: rootfs.View{Root: "/"}}
	if _, err := os.Stat(layout.ReadOnly); err == nil {
		if err := b.writable.Add(rootfs.Mount{Source: layout.Writable, Target: layout.ReadOnly}); err != nil {
			return nil, err
		}
	}
	for _, m := range mounted {
		if err := b.writable.Add(rootfs.Mount{Source: layout.Aside(m.Volume, false).Path, Target: m.Path}); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// indexOf returns where one of the pod's own containers is in All.
func (a *attempt) indexOf(c *model.Container) (index int) {
	for _, containers := range [][]model.Container{a.pod.Init, a.pod.Containers, a.pod.Sidecars} {
		for i := range containers {
			if c == &containers[i] {
				return index
			}
			index++
		}
	}
	return -1
}

// shareScript writes a container's Source where every container and user can read it.
func (a *attempt) shareScript(l *launch) (path string, err error) {
	path = filepath.Join(a.executor.config.WorkDir, "script-"+strconv.Itoa(a.indexOf(l.Container)))
	return path, l.writeScript(func(string) (string, error) { return path, nil })
}

func (a *attempt) setupOf(l *launch, config image.Config) setup {
	s := setup{
		Dir: layout.WorkingDir(l.Container, config.WorkingDir), Env: l.env, Hosts: a.pod.HostAliases,
		User: userOf(l.Security, config.User), NonRoot: l.Security.NonRoot,
	}
	_, s.HasHome = environment(config.Env).with(l.env).get("HOME")
	var linked []layout.Mount
	s.Mounted, linked = layout.Mounts(a.pod, l.Container, s.Dir)
	for _, want := range linked {
		i := slices.IndexFunc(l.mounts, func(m mount) bool { return layout.Absolute(s.Dir, m.path) == want.Path })
		inside := strings.TrimPrefix(l.mounts[i].source, layout.Aside(want.Volume, false).Path)
		s.Links = append(s.Links, link{Path: want.Path, Target: layout.Aside(want.Volume, want.ReadOnly).Path + inside})
	}
	return s
}

// userOf puts runAsUser and runAsGroup over an image's USER. A new user brings its own group.
func userOf(security model.Security, ofImage string) string {
	user := ofImage
	if security.User != nil {
		user = strconv.FormatInt(*security.User, 10)
	}
	if security.Group != nil {
		name, _, _ := strings.Cut(user, ":")
		user = name + ":" + strconv.FormatInt(*security.Group, 10)
	}
	return user
}

// fillTaskVolumes readies the volumes that ECS has mounted. Those that outlast the step are left as they are.
func (a *attempt) fillTaskVolumes(ctx context.Context) error {
	for _, index := range layout.Used(a.pod) {
		volume, dir := a.pod.Volumes[index], layout.Aside(index, false).Path
		a.volumes[volume.Name] = dir
		if err := a.fillTaskVolume(ctx, dir, volume); err != nil {
			return fmt.Errorf("the volume %q: %w", volume.Name, err)
		}
	}
	return nil
}

func (a *attempt) fillTaskVolume(ctx context.Context, dir string, volume model.Volume) error {
	if layout.Shared(volume) {
		place, err := subPathOf(dir, volume.Inside)
		if err != nil {
			return err
		}
		return meetType(volume, place)
	}
	if err := os.Chmod(dir, openToAll); err != nil {
		return err
	}
	return a.fillVolume(ctx, dir, volume)
}

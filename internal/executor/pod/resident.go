package pod

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/layout"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// setup is what a container that ECS has made still lacks.
type setup struct {
	Dir string
	Env []string
	// User is as in an image: a name or a number, and perhaps a group after a colon.
	User    string
	NonRoot bool
	// HasHome says that the image or the step sets HOME.
	HasHome bool
	Hosts   []model.HostAlias
	Mounted []layout.Mount
	Links   []link
}

// link stands in for a mount that ECS cannot make.
type link struct{ Path, Target string }

// resident is the agent's part in the container that it is in. It is root, and commands run as the container's user.
type resident struct {
	supervisor *process.Supervisor
	inherited  environment

	once sync.Once
	box  *hostBox
	err  error
}

// prepare makes the container ready the first time, and returns the box in which its commands run.
func (r *resident) prepare(s setup) (*hostBox, error) {
	r.once.Do(func() { r.box, r.err = r.furnish(s) })
	return r.box, r.err
}

func (r *resident) furnish(s setup) (*hostBox, error) {
	user, home, err := findUser(s.User)
	if err != nil {
		return nil, err
	}
	if s.NonRoot && (user == nil || user.Uid == 0) {
		return nil, errors.New("it has runAsNonRoot, and would run as root; give it a runAsUser")
	}
	b := &hostBox{supervisor: r.supervisor, dir: s.Dir, env: r.inherited.with(s.Env), user: user}
	b.env.set("PWD", s.Dir)
	if user != nil && !s.HasHome {
		b.env.set("HOME", home)
	}
	for _, l := range s.Links {
		if err := l.create(s.Mounted); err != nil {
			return nil, fmt.Errorf("a part of a volume cannot be placed at %s: %w", l.Path, err)
		}
	}
	if err := addHosts(s.Hosts); err != nil {
		return nil, fmt.Errorf("hostAliases: %w", err)
	}
	return b, makeWorkingDir(s.Dir, b)
}

// create takes the place of what the image has at the path, which a mount would hide.
// In a volume, where others may need what is there, it replaces only a link or an empty folder.
func (l link) create(mounted []layout.Mount) error {
	parent, err := (&rootfs.View{Root: "/"}).Resolve(filepath.Dir(l.Path))
	if err == nil {
		err = os.MkdirAll(parent, 0o755)
	}
	if err != nil {
		return err
	}
	path := filepath.Join(parent, filepath.Base(l.Path))
	if target, _ := os.Readlink(path); target == l.Target {
		return nil
	}
	switch info, absent := os.Lstat(path); {
	case absent != nil:
	case !layout.Holds(mounted, path) && !rootfs.Within(path, layout.Volumes):
		err = os.RemoveAll(path)
	case info.Mode().IsRegular():
		err = errors.New("another volume has a file there")
	default:
		err = os.Remove(path)
	}
	if err != nil {
		return err
	}
	return os.Symlink(l.Target, path)
}

// makeWorkingDir gives the user a folder that the image lacks.
func makeWorkingDir(dir string, b *hostBox) error {
	onHost, err := b.place(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(onHost); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if rootfs.Within(onHost, layout.Volumes) { // a subPath, which other steps' users may need too
		return makeOpenFolder(onHost)
	}
	return handOver(onHost, b.user, func() error { return os.MkdirAll(onHost, 0o755) })
}

const hostsFile = "/etc/hosts"

// addHosts writes no line twice, since the containers of a task may share the file.
func addHosts(aliases []model.HostAlias) error {
	if len(aliases) == 0 {
		return nil
	}
	present, _ := os.ReadFile(hostsFile)
	lines, added := strings.Split(string(present), "\n"), "\n"
	for _, alias := range aliases {
		words := strings.Fields(alias.IP + " " + strings.Join(alias.Names, " "))
		if line := strings.Join(words, "\t"); !slices.Contains(lines, line) {
			added += line + "\n"
		}
	}
	file, err := os.OpenFile(hostsFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(added)
	return errors.Join(err, file.Close())
}

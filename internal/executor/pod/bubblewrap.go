package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/enter"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// rootsRights are the capabilities that root has in every runtime: it keeps its rights over files, but cannot mount.
var rootsRights = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID", "SYS_CHROOT"}

func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the builtin and sandbox runtimes work only on Linux")
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("the builtin and sandbox runtimes need bwrap: install the package bubblewrap")
	}
	return bwrap, nil
}

// isolation returns the options that do not depend on the step.
func isolation() []string {
	return []string{"--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"}
}

func systemFolders(root string) []string {
	return []string{"--dev", root + "/dev", "--proc", root + "/proc"}
}

func withRights(rights []string) []string {
	options := []string{"--cap-drop", "ALL"}
	for _, right := range rights {
		options = append(options, "--cap-add", "CAP_"+right)
	}
	return options
}

// asUser gives us another number, in a namespace that has no other user.
func asUser(uid, gid int64) []string {
	return []string{"--unshare-user", "--uid", fmt.Sprint(uid), "--gid", fmt.Sprint(gid)}
}

func mountOptions(view *rootfs.View, root string) (options []string) {
	for _, m := range view.Mounts() {
		option := "--bind"
		if m.ReadOnly {
			option = "--ro-bind"
		}
		options = append(options, option, m.Source, root+m.Target)
	}
	return options
}

// placeIn is box.place for a container under bubblewrap.
func placeIn(view *rootfs.View, name string) (string, error) {
	name = path.Clean(name)
	if (rootfs.Within(name, "/dev") || rootfs.Within(name, "/proc")) && !view.Mounted(name) {
		return "", fmt.Errorf("/dev and /proc are made anew, which would hide %s; choose another path, or mount a volume there", name)
	}
	return view.Own(name)
}

func hostname() string {
	name, _ := os.Hostname()
	return name
}

// hostsOf returns the /etc/hosts of a container that has these names of its own.
func hostsOf(pod *model.Pod, names ...string) string {
	var lines []string
	for _, name := range names {
		lines = append(lines, "127.0.0.1\t"+name)
	}
	for _, alias := range pod.HostAliases {
		lines = append(lines, strings.Join(strings.Fields(alias.IP+" "+strings.Join(alias.Names, " ")), "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// bubblewrap is one call of that program.
type bubblewrap struct {
	path          string
	options, argv []string
	// files are the command's descriptors from 5.
	files []*os.File
	// overlay, if set, is mounted first.
	overlay *enter.Overlay
}

// sandboxError is what bubblewrap said when it did not get to run the command.
type sandboxError struct{ complaint string }

func (e sandboxError) Error() string { return "the sandbox could not be made: " + e.complaint }

func (b bubblewrap) run(ctx context.Context, supervisor *process.Supervisor, to streams) (int, error) {
	// The options go through a pipe: they hold secrets, and the step's LD_PRELOAD is not for bwrap.
	options, err := process.PipeFrom(strings.Join(b.options, "\x00") + "\x00")
	if err != nil {
		return 0, err
	}
	defer options.Close()
	status, err := watchSandbox(to.started)
	if err != nil {
		return 0, err
	}
	var complaint process.LastWords
	command := process.Command{
		Args: slices.Concat([]string{b.path, "--args", "3", "--json-status-fd", "4", "--"}, b.argv), Dir: "/",
		Files:  append([]*os.File{options, status.childEnd}, b.files...),
		Stdout: to.stdout, Stderr: io.MultiWriter(to.stderr, &complaint), Terminate: status.terminate, Grace: to.grace,
	}
	if b.overlay != nil {
		command.Args, command.Namespaces = b.overlay.Before(command.Args)
	}
	command.Path = command.Args[0]
	// --die-with-parent is tied to the thread that starts bwrap, so that one must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code, err := supervisor.Run(ctx, command)
	if ran := status.finish(); ran || err != nil || code != 1 {
		return code, err
	}
	return 0, sandboxError{complaint.String()}
}

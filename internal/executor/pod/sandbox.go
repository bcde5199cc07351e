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
	"slices"
	"strings"
	"syscall"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// sandbox runs a container with bubblewrap: the host's programs in a private root.
type sandbox struct {
	supervisor *process.Supervisor
	bwrap      string
	view       *rootfs.View
	argv       []string
	env        environment
	dir        string
	security   model.Security
}

func (a *attempt) newSandbox(l *launch) (box, error) {
	b := &sandbox{
		supervisor: a.supervisor,
		security:   l.Security,
		dir:        absolute("/", l.WorkingDir),
		env:        environment{"PATH=" + process.StandardPath, "HOME=" + rootfs.Home}.with(l.env),
	}
	if l.Security.NonRoot && l.Security.User != nil && *l.Security.User == 0 {
		return nil, errRunsAsRoot
	}
	var err error
	if b.bwrap, err = findBubblewrap(); err != nil {
		return nil, err
	}
	if b.argv, err = l.argvWithoutImage(a.task.Host.Entrypoints, scriptPath); err != nil {
		return nil, err
	}
	root, err := a.scratch.folder("root")
	if err != nil {
		return nil, err
	}
	if b.view, err = rootfs.WithSystem(root); err != nil {
		return nil, err
	}
	if err := writeFile(root+"/etc/hosts", hostsOf(a.pod, "localhost"), 0o644); err != nil {
		return nil, err
	}
	if err := a.addMounts(b.view, l, b.dir); err != nil {
		return nil, err
	}
	for _, dir := range append(a.outputFolders(b.dir), b.dir) {
		if _, err := b.view.MakeWritable(dir); err != nil {
			return nil, err
		}
	}
	return b, l.writeScript(b.place)
}

// outputFolders returns the folders in which the task expects outputs.
func (a *attempt) outputFolders(workingDir string) (folders []string) {
	for _, file := range a.task.Files {
		folders = append(folders, path.Dir(absolute(workingDir, file.Path)))
	}
	for _, output := range a.task.Artifacts {
		folders = append(folders, path.Dir(absolute(workingDir, output.Path)))
	}
	return folders
}

func (b *sandbox) place(name string) (string, error) { return placeIn(b.view, absolute(b.dir, name)) }

func (b *sandbox) locate(ctx context.Context, name string) (string, error) {
	name, err := b.view.Resolve(absolute(b.dir, name))
	if err == nil && name != "/" && b.view.HoldsMount(name) {
		name, err = b.copyWhole(ctx, name)
	}
	if err != nil {
		return "", err
	}
	return b.view.Locate(name)
}

// copyWhole copies a folder together with what is mounted in it, which is there only inside the sandbox.
func (b *sandbox) copyWhole(ctx context.Context, folder string) (copied string, err error) {
	copied = "/.stile-output-" + rand.Text()
	var complaint process.LastWords
	code, err := b.start(ctx, []string{"/bin/cp", "-a", folder, copied}, streams{stdout: io.Discard, stderr: &complaint})
	if err == nil && code != 0 {
		err = fmt.Errorf("copy %s with the volumes in it: %s", folder, &complaint)
	}
	return copied, err
}

func (b *sandbox) run(ctx context.Context, to streams) (int, error) { return b.start(ctx, b.argv, to) }

func (b *sandbox) probe(ctx context.Context, argv []string) (int, error) {
	return b.start(ctx, argv, unheard)
}

func (*sandbox) release() {}

// identity returns the options that say who the step is. With no image to name a user, one that must not be root is nobody.
func (b *sandbox) identity() []string {
	const nobody = 65534
	uid, gid := int64(os.Getuid()), int64(os.Getgid())
	if b.security.NonRoot && uid == 0 {
		uid, gid = nobody, nobody
	}
	if b.security.User != nil {
		uid, gid = *b.security.User, 0
	}
	gid = *cmp.Or(b.security.Group, &gid)
	var options []string
	if uid != int64(os.Getuid()) || gid != int64(os.Getgid()) {
		options = asUser(uid, gid)
	}
	if uid == 0 {
		return append(options, withRights(rootsRights)...)
	}
	return append(options, withRights(nil)...)
}

func (b *sandbox) options() []string {
	options := slices.Concat([]string{"--bind", b.view.Root, "/"}, isolation(), b.identity(), systemFolders(""), mountOptions(b.view, ""))
	for _, variable := range b.env {
		name, value, _ := strings.Cut(variable, "=")
		options = append(options, "--setenv", name, value)
	}
	options = append(options, "--dir", b.dir, "--chdir", b.dir)
	if b.security.ReadOnlyRoot {
		options = append(options, "--remount-ro", "/")
	}
	return options
}

func (b *sandbox) isProgram(path string) bool {
	onHost, err := b.view.Locate(path)
	return err == nil && process.IsProgram(onHost)
}

func (b *sandbox) start(ctx context.Context, argv []string, to streams) (int, error) {
	if _, found := process.Find(argv[0], b.env.searchPath(), b.dir, b.isProgram); !found {
		return 0, cannotRun("the command %q was not found, or is not executable: the sandbox has the host's /usr, not the image's programs; "+
			"install it, add it with --mount, or use the image with --runtime builtin", argv[0])
	}
	code, err := bubblewrap{path: b.bwrap, options: b.options(), argv: argv}.run(ctx, b.supervisor, to)
	if fault, ok := errors.AsType[sandboxError](err); ok && strings.Contains(fault.complaint, "execvp") {
		return 0, execFault(argv[0], fault.complaint)
	}
	return code, err
}

func execFault(command, complaint string) error {
	if strings.Contains(complaint, "Argument list too long") {
		return syscall.E2BIG
	}
	return cannotRun("the command %q cannot be run (%s); if it is a script, check its #! line", command, complaint)
}

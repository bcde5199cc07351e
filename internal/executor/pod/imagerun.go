package pod

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/stile-workflows/stile/internal/executor/pod/enter"
	"github.com/stile-workflows/stile/internal/executor/process"
)

var errNoOverlay = errors.New("no overlay can be mounted")

// start runs the command once, by way of package enter.
func (b *imageBox) start(ctx context.Context, to streams) (int, error) {
	call := bubblewrap{path: b.bwrap, options: b.options(), argv: enter.Command}
	if b.view.Image != "" {
		work, err := os.MkdirTemp(filepath.Dir(b.view.Root), "work-") // a volatile overlay takes none twice
		if err != nil {
			return 0, err
		}
		call.overlay = &enter.Overlay{Image: b.view.Image, Upper: b.view.Root, Work: work}
	}
	link, err := newEnterLink(b.spec)
	defer link.close()
	if err != nil {
		return 0, err
	}
	call.files = link.childEnds
	b.prober.Store(newProber(link.probes))
	code, err := call.run(ctx, b.supervisor, to)
	if fault := link.fault(); fault != nil {
		return 0, b.explain(fault)
	}
	if errno, refused := errors.AsType[syscall.Errno](err); refused && call.overlay != nil && errno != syscall.EMFILE {
		return 0, errNoOverlay // we may not make namespaces, though bubblewrap may
	}
	return code, err
}

func (b *imageBox) explain(fault *enter.Fault) error {
	switch command := b.spec.Argv[0]; {
	case fault.Stage == enter.Mounting:
		return errNoOverlay
	case fault.Stage == enter.Entering:
		return errors.New("the container could not be started: " + fault.Message)
	case fault.Stage == enter.Finding:
		return cannotRun("%s", fault.Message)
	case fault.Errno == syscall.E2BIG:
		return fault.Errno
	case fault.Errno == syscall.ENOEXEC && b.image.Architecture != runtime.GOARCH:
		return cannotRun("the command %q cannot be run: the image is for %s, and this machine is %s",
			command, b.image.Architecture, runtime.GOARCH)
	default:
		return cannotRun("the command %q cannot be run (%s); if it is a script, check its #! line", command, fault.Message)
	}
}

// enterLink is the descriptors that we share with the processes of package enter.
type enterLink struct {
	// childEnds are in the order that it expects.
	childEnds      []*os.File
	faults, probes *os.File
}

// newEnterLink returns a link that is to be closed even after an error.
func newEnterLink(spec enter.Spec) (*enterLink, error) {
	program, programErr := os.Open("/proc/self/exe")
	specEnd, specErr := process.PipeFrom(spec.Encode())
	faults, faultEnd, faultErr := os.Pipe()
	probes, probeEnd, probeErr := socketPair()
	link := &enterLink{childEnds: []*os.File{program, specEnd, faultEnd, probeEnd}, faults: faults, probes: probes}
	return link, errors.Join(programErr, specErr, faultErr, probeErr)
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "probes"), os.NewFile(uintptr(ends[1]), "probes"), nil
}

// fault is for when the processes have ended. It is nil if they reported none.
func (l *enterLink) fault() *enter.Fault {
	closeFiles(l.childEnds...)
	var fault enter.Fault
	if gob.NewDecoder(l.faults).Decode(&fault) != nil {
		return nil
	}
	return &fault
}

func (l *enterLink) close() {
	closeFiles(l.childEnds...)
	closeFiles(l.faults, l.probes)
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// prober has the process beside a container's command run probes, one at a time.
type prober struct {
	turn     chan struct{}
	probes   *gob.Encoder
	verdicts *gob.Decoder
}

func newProber(socket *os.File) *prober {
	return &prober{turn: make(chan struct{}, 1), probes: gob.NewEncoder(socket), verdicts: gob.NewDecoder(socket)}
}

func (b *imageBox) probe(ctx context.Context, argv []string) (int, error) {
	p := b.prober.Load()
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	answer := make(chan enter.Verdict, 1)
	go func() {
		defer func() { <-p.turn }()
		deadline, _ := ctx.Deadline()
		var verdict enter.Verdict
		if p.probes.Encode(enter.Probe{Argv: argv, Deadline: deadline}) != nil || p.verdicts.Decode(&verdict) != nil {
			verdict.Fault = "the container has ended"
		}
		answer <- verdict
	}()
	select {
	case verdict := <-answer:
		if verdict.Fault != "" {
			return 0, errors.New(verdict.Fault)
		}
		return verdict.Code, nil
	case <-ctx.Done():
		return 0, fmt.Errorf("the probe's command did not end: %w", ctx.Err())
	}
}

func (l *launch) probedByCommand() bool {
	return l.Readiness != nil && len(l.Readiness.Command) > 0 ||
		l.Startup != nil && len(l.Startup.Command) > 0 ||
		l.Liveness != nil && len(l.Liveness.Command) > 0
}

package pod

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/internal/local"
	"github.com/stile-workflows/stile/internal/executor/process"
)

const (
	// listenTime is what the agent of a container that ECS has started has to listen.
	listenTime = time.Minute
	listenPoll = 20 * time.Millisecond
)

// neighbourBox is another container of the task that we are in. Each command is one connection to
// the agent there: we send an order, read reports, and stop the command by closing our half.
type neighbourBox struct {
	socket string
	setup  setup
	argv   []string
}

// order asks for a command to be run. One with no Argv only prepares the container.
type order struct {
	Setup setup
	Argv  []string
	Grace time.Duration
}

// report is news of a command. The last has Ended set.
type report struct {
	Started        bool
	Stdout, Stderr []byte

	Ended bool
	Code  int
	// Fault says why it did not start.
	Fault *model.Verdict
}

func socketOf(workDir, name string) string { return filepath.Join(workDir, name+".sock") }

func (b *neighbourBox) run(ctx context.Context, to streams) (int, error) {
	return b.send(ctx, b.argv, to)
}

func (b *neighbourBox) probe(ctx context.Context, argv []string) (int, error) {
	return b.send(ctx, argv, unheard)
}

// Only the leader has inputs and outputs.
func (*neighbourBox) place(string) (string, error) { return "", errors.ErrUnsupported }
func (*neighbourBox) locate(context.Context, string) (string, error) {
	return "", errors.ErrUnsupported
}

func (*neighbourBox) release() {}

func (b *neighbourBox) send(ctx context.Context, argv []string, to streams) (int, error) {
	conn, err := b.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := gob.NewEncoder(conn).Encode(order{Setup: b.setup, Argv: argv, Grace: to.grace}); err != nil {
		return 0, neighbourLost(err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	for reports := gob.NewDecoder(conn); ; {
		var r report
		switch err := reports.Decode(&r); {
		case err != nil:
			return 0, neighbourLost(err)
		case r.Fault != nil && ctx.Err() != nil:
			return 0, ctx.Err()
		case r.Fault != nil && r.Code != 0:
			return 0, outcome{Verdict: *r.Fault}.withCode(r.Code)
		case r.Fault != nil:
			return 0, outcome{Verdict: *r.Fault}
		case r.Ended:
			return r.Code, nil
		case r.Started && to.started != nil:
			to.started()
		case len(r.Stdout) > 0:
			_, _ = to.stdout.Write(r.Stdout)
		case len(r.Stderr) > 0:
			_, _ = to.stderr.Write(r.Stderr)
		}
	}
}

func (b *neighbourBox) dial(ctx context.Context) (*net.UnixConn, error) {
	for giveUp := time.Now().Add(listenTime); ; {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: b.socket})
		if err == nil {
			return conn, nil
		}
		if time.Now().After(giveUp) {
			return nil, neighbourLost(err)
		}
		if !sleep(ctx, listenPoll) {
			return nil, ctx.Err()
		}
	}
}

func neighbourLost(err error) outcome {
	return verdict(model.Error, model.ReasonLost, "stile's agent in it does not answer: %v", err)
}

// ServeLeader runs, in the container that we are in, the commands that the task's leader sends to name.
// workDir is the leader's WorkDir, and environ what the commands inherit. It returns when ctx ends.
func ServeLeader(ctx context.Context, workDir, name string, environ []string) error {
	supervisor, err := process.NewSupervisorWithoutCleaner(workDir, local.DefaultGrace)
	if err != nil {
		return err
	}
	defer supervisor.Close()
	socket := socketOf(workDir, name)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	here := &resident{supervisor: supervisor, inherited: inheritedFrom(environ)}
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		serving.Go(func() { here.serve(ctx, conn) })
	}
}

// serve gives no last report once ctx has ended, since the command's end was then not its own.
func (r *resident) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	var o order
	if gob.NewDecoder(conn).Decode(&o) != nil {
		return
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		stop()
	}()
	send := reporter(conn)
	last := report{Ended: true}
	b, err := r.prepare(o.Setup)
	if err == nil && len(o.Argv) > 0 {
		last.Code, err = b.start(running, o.Argv, streams{
			stdout:  writerFunc(func(p []byte) { send(report{Stdout: p}) }),
			stderr:  writerFunc(func(p []byte) { send(report{Stderr: p}) }),
			started: func() { send(report{Started: true}) },
			grace:   o.Grace,
		})
	}
	if errors.Is(err, syscall.E2BIG) {
		err = tooLarge("the arguments and the environment together are")
	}
	if err != nil {
		fault := outcomeOf(err)
		last.Fault = &fault.Verdict
		if fault.exitCode != nil {
			last.Code = *fault.exitCode
		}
	}
	if ctx.Err() == nil {
		send(last)
	}
}

// reporter returns a function that is safe for concurrent use. If the leader has gone, nobody misses a report.
func reporter(conn net.Conn) func(report) {
	var mu sync.Mutex
	reports := gob.NewEncoder(conn)
	return func(r report) {
		mu.Lock()
		defer mu.Unlock()
		_ = reports.Encode(r)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

package emulator

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// tether is a shell script that runs its arguments as the leader of a process
// group, beside a watcher that kills the group when descriptor 3 reaches its
// end. That is a socket to the test binary, so it ends however the binary does.
const tether = `( { read -r _ <&3; kill -s KILL -- -$$; } >/dev/null 2>&1 & ); exec "$@"`

// process is a tethered command.
type process struct {
	line   *net.UnixConn
	exited chan struct{}
	once   sync.Once
}

// processes are all that one Cloud has started.
type processes struct {
	mu     sync.Mutex
	all    []*process
	closed bool
}

func (ps *processes) start(dir string, env []string, output io.Writer, command ...string) (*process, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.closed {
		return nil, errors.New("the test has ended")
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", tether, "tether"}, command...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, output, output
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	p := &process{line: ours, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // It only ever ends by being killed, or with its reason in the log.
		close(p.exited)
	}()
	ps.all = append(ps.all, p)
	return p, nil
}

func (ps *processes) killAll() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.closed = true
	var killing sync.WaitGroup
	for _, p := range ps.all {
		killing.Go(p.kill)
	}
	killing.Wait()
}

// kill returns once every group on the process's tether has had SIGKILL.
func (p *process) kill() {
	p.once.Do(func() {
		_ = p.line.CloseWrite()
		_ = p.line.SetReadDeadline(time.Now().Add(Patience))
		_, _ = io.Copy(io.Discard, p.line)
		p.line.Close()
		<-p.exited
	})
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// await waits until ready holds, or fails if the process ends first.
func (p *process) await(ready func() bool) error {
	err := poll(5*time.Millisecond, func() bool { return p.hasExited() || ready() })
	if p.hasExited() {
		err = errors.New("it ended while starting")
	}
	if err != nil {
		p.kill()
	}
	return err
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// No other child may inherit our end, and macOS has no SOCK_CLOEXEC.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "tether"), os.NewFile(uintptr(pair[1]), "tether")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

package runner

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// orphans are what steps leave running, even in a session and with an
// environment of its own. Each is a child of this process, or of its adopter.
type orphans struct {
	adopter int
	// spared are the children that the adopter had before any step: this process, and Lambda's extensions.
	spared []process
}

type process struct {
	pid, parent int
	ended       bool
}

// watchOrphans has this process adopt them. Lambda forbids that, so there they go to its own first process.
func watchOrphans() orphans {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && onLambda() {
		return orphansOf(1)
	}
	return orphans{adopter: os.Getpid()}
}

func orphansOf(adopter int) orphans {
	return orphans{adopter: adopter, spared: childrenOf(adopter)}
}

// kill goes on until none is left, since the children of one that it ends are orphans in turn.
func (o orphans) kill() {
	const maxRounds = 1000
	for range maxRounds {
		if hasChildren := reap(); !hasChildren && o.adopter == os.Getpid() {
			return
		}
		alive := false
		for _, child := range childrenOf(o.adopter, os.Getpid()) {
			if !slices.ContainsFunc(o.spared, func(p process) bool { return p.pid == child.pid }) {
				if err := unix.Kill(child.pid, unix.SIGKILL); err == nil && !child.ended {
					alive = true
				}
			}
		}
		if !alive {
			break
		}
		time.Sleep(time.Millisecond)
	}
	reap()
}

// reap collects the children of this process that have ended, and reports whether it has others.
func reap() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

func childrenOf(parents ...int) (children []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok && slices.Contains(parents, p.parent) {
			children = append(children, p)
		}
	}
	return children
}

func readProcess(name string) (process, bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return process{}, false
	}
	// The line starts "PID (NAME) STATE PARENT", and a name may hold anything.
	stat, _ := os.ReadFile("/proc/" + name + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return process{}, false
	}
	parent, err := strconv.Atoi(string(fields[1]))
	return process{pid: pid, parent: parent, ended: string(fields[0]) == "Z"}, err == nil
}

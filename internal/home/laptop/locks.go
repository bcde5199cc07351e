package laptop

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// runLocks is a folder with a file for each run that is being driven. The
// driver has an exclusive flock on it, which the kernel frees however the
// process ends. Steps do not inherit it, since Go opens files close-on-exec.
type runLocks string

func (l runLocks) path(id model.RunID) string { return filepath.Join(string(l), string(id)) }

// acquire returns ErrDriven if another driver has the run.
func (l runLocks) acquire(id model.RunID) (release func(), err error) {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(l.path(id), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		won, err := contend(file)
		if won {
			return func() {
				_ = os.Remove(file.Name())
				unlock(file)
			}, nil
		}
		unlock(file)
		if err != nil {
			return nil, err
		}
		time.Sleep(time.Millisecond)
	}
}

// contend tries once for the exclusive lock. With neither a win nor an error, try again.
func contend(file *os.File) (won bool, err error) {
	if won, err = tryLock(file, syscall.LOCK_EX); err != nil {
		return false, err
	}
	if !won {
		// A shared lock is refused only by a driver. If it is granted, a probe was in the way.
		if shared, err := tryLock(file, syscall.LOCK_SH); shared || err != nil {
			return false, err
		}
		return false, ErrDriven
	}
	// The driver before may have removed the file since it was opened.
	opened, err := file.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(file.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(opened, named), err
}

// held probes whether any process, this one too, drives the run.
func (l runLocks) held(id model.RunID) (bool, error) {
	file, err := os.Open(l.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer unlock(file)
	free, err := tryLock(file, syscall.LOCK_SH)
	return !free, err
}

func tryLock(file *os.File, how int) (bool, error) {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// unlock does not leave it to Close, since a child between fork and exec shares the lock.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

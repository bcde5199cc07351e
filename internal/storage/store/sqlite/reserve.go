package sqlite

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// On a full disk even opening the database takes space, and so does deleting from it.
const (
	// openingBytes is enough for the log's index.
	openingBytes = 64 << 10
	// deletingBytes is enough for a log of checkpointPages, and one more write.
	deletingBytes = 640 << 10
)

// reserve is a file that only holds disk space, until that is needed. Nothing fails for want of one.
type reserve struct {
	path  string
	bytes int64
	// spent is set while this process owes the file.
	spent atomic.Bool
}

// spend frees the space, and reports whether there was any.
func (r *reserve) spend() bool {
	if os.Remove(r.path) != nil {
		return false
	}
	r.spent.Store(true)
	return true
}

// repay takes back as much as it can of what this process spent.
func (r *reserve) repay() {
	if r.spent.Swap(false) {
		r.fill()
	}
}

// renew makes the file only where space is plentiful, since another process may be living on it.
func (r *reserve) renew() {
	if free, known := freeBytes(r.path); known && free > 2*r.bytes {
		r.fill()
	}
}

func (r *reserve) fill() {
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if size, err := file.Seek(0, io.SeekEnd); err == nil && size < r.bytes {
		_, _ = io.CopyN(file, rand.Reader, r.bytes-size) // A file system that compresses would keep zeros in no space.
	}
}

// freeBytes returns the space that is left on the disk of a file.
func freeBytes(path string) (free int64, known bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(filepath.Dir(path), &disk) != nil {
		return 0, false
	}
	return int64(disk.Bavail * uint64(disk.Bsize)), true
}

// SpendReserve frees the space that is kept for ending and deleting runs on a full disk. Close takes it back.
func (s *Store) SpendReserve() { s.forDeleting.spend() }

// RenewReserve sets that space aside again, if there is plenty. It is for a process that stays open.
func (s *Store) RenewReserve() {
	s.forOpening.renew()
	s.forDeleting.renew()
}

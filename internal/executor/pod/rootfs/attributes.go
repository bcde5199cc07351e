package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// HasUsers reports whether we can give files and processes to other users: we are
// root, and not merely in a namespace of one user.
var HasUsers = sync.OnceValue(func() bool {
	const usual = 1 << 16
	text, _ := os.ReadFile("/proc/self/uid_map")
	users := 0
	for i, field := range strings.Fields(string(text)) {
		if count, _ := strconv.Atoi(field); i%3 == 2 {
			users += count
		}
	}
	return os.Geteuid() == 0 && users >= usual
})

// Attributes are what an image says of a file, besides its content.
type Attributes struct {
	Mode     fs.FileMode
	UID, GID int
	Time     time.Time
}

// Stat returns the system's own description of a file.
func Stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func attributesOf(info fs.FileInfo) Attributes {
	return Attributes{Mode: info.Mode(), UID: int(Stat(info).Uid), GID: int(Stat(info).Gid), Time: info.ModTime()}
}

// Set applies them to a file of the type that Mode names. No program gets a
// set-user-ID bit. Without HasUsers all is ours, and stays ours to read and remove.
func (a Attributes) Set(name string) error {
	if HasUsers() {
		// An id that our namespace lacks leaves the file to root.
		if err := os.Lchown(name, a.UID, a.GID); err != nil && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	mode, ours := a.Mode&(fs.ModePerm|fs.ModeSticky), fs.FileMode(0o400)
	switch {
	case a.Mode&fs.ModeSymlink != 0:
		return nil
	case a.Mode.IsDir():
		mode, ours = mode|a.Mode&fs.ModeSetgid, 0o700
	}
	if !HasUsers() {
		mode |= ours
	}
	return errors.Join(os.Chmod(name, mode), os.Chtimes(name, a.Time, a.Time))
}

// CreateFile writes a file where there is nothing, not even a link.
func CreateFile(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

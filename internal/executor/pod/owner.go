package pod

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

// findUser reads an image's USER by the /etc/passwd and /etc/group that we have. It returns nil for an empty one.
func findUser(spec string) (who *syscall.Credential, home string, err error) {
	if spec == "" {
		return nil, "", nil
	}
	who, home, err = userIn(&rootfs.View{Root: "/"}, spec)
	if err == nil { // Changing to what we are would fail where groups cannot be set.
		who.NoSetGroups = int(who.Uid) == os.Getuid() && int(who.Gid) == os.Getgid()
	}
	return who, home, err
}

func isID(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

func toID(text string) uint32 {
	id, _ := strconv.ParseUint(text, 10, 32)
	return uint32(id)
}

// handOver calls create, and gives a user what that made at a path, under it, or on the way to it.
func handOver(path string, to *syscall.Credential, create func() error) error {
	if to == nil || int(to.Uid) == os.Getuid() {
		return create()
	}
	for {
		if _, err := os.Lstat(filepath.Dir(path)); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	before := inodesUnder(path)
	if err := create(); err != nil {
		return err
	}
	for name, inode := range inodesUnder(path) {
		if before[name] != inode {
			// A file system that fixes its files' owner refuses, and lets every user in.
			_ = os.Lchown(name, int(to.Uid), int(to.Gid))
		}
	}
	return nil
}

func inodesUnder(root string) map[string]uint64 {
	inodes := map[string]uint64{}
	_ = filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if name == "/proc" || name == "/sys" {
			return filepath.SkipDir
		}
		if err == nil {
			inodes[name] = info.Sys().(*syscall.Stat_t).Ino
		}
		return nil
	})
	return inodes
}

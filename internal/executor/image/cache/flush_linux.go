package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush makes a tree durable, far sooner than a sync of each of its files would.
func flush(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}

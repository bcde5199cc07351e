package pod

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

// Nothing keeps a process of this machine from writing to a mount that is readOnly. So its files are
// compared before and after, and a change that nobody else could have made fails the container.

// volumeUse is a path in a volume that is being read or written.
type volumeUse struct {
	path   string
	writes bool
	// shared is set once a use that writes has overlapped it.
	shared bool
}

// volumeUses has those that are under way. One process runs all the steps that share a run's volumes.
type volumeUses struct {
	mu   sync.Mutex
	live map[*volumeUse]bool
}

// begin returns the function that ends the use, and reports whether another may have written there meanwhile.
func (v *volumeUses) begin(path string, writes bool) (end func() (shared bool)) {
	use := &volumeUse{path: path, writes: writes}
	v.mu.Lock()
	defer v.mu.Unlock()
	for other := range v.live {
		if rootfs.Within(path, other.path) || rootfs.Within(other.path, path) {
			use.shared, other.shared = use.shared || other.writes, other.shared || writes
		}
	}
	if v.live == nil {
		v.live = map[*volumeUse]bool{}
	}
	v.live[use] = true
	return func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.live, use)
		return use.shared
	}
}

// useMounts returns the function to call when the container has ended. It fails if that wrote where it must not.
func (a *attempt) useMounts(c *container) (end func() error) {
	_, onHost := c.box.(*hostBox)
	ends, before := make([]func() bool, len(c.mounts)), make([]string, len(c.mounts))
	for i, m := range c.mounts {
		ends[i] = a.executor.uses.begin(m.source, !m.readOnly)
		if onHost && m.readOnly && !m.given {
			before[i] = fingerprint(m.source)
		}
	}
	return func() (fault error) {
		for i, m := range c.mounts {
			changed := before[i] != "" && before[i] != fingerprint(m.source)
			if shared := ends[i](); changed && !shared {
				fault = verdict(model.Error, model.ReasonWroteReadOnly,
					"the files at %s were changed, though that mount is readOnly; write elsewhere, or remove readOnly", m.path)
			}
		}
		return fault
	}
}

// fingerprint leaves out folders, since other steps make those that they mount.
func fingerprint(root string) string {
	hash := sha256.New()
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Fprintln(hash, path, info.Mode(), info.Size(), info.ModTime().UnixNano(), rootfs.Stat(info).Ino)
		}
		return nil
	})
	return string(hash.Sum(nil))
}

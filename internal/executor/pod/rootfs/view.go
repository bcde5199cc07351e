// Package rootfs lays out a step's private root, and finds on the host what a
// path means inside it.
package rootfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

const maxLinks = 40

// View is the tree that a step sees: the host's folder Root, with mounts over it.
type View struct {
	Root string
	// Image, if set, is a folder that shows through Root, which then has only the changes to it.
	// UID and GID own the folders that are added to it.
	Image    string
	UID, GID int
	mounts   []Mount
}

// Mount shows the host's path Source, which is no symbolic link, at Target.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	Kind           Kind
}

// Kind says whose files a mount holds, and so whether we may add to them.
type Kind int

// The kinds of mount.
const (
	Scratch Kind = iota // ours, like the root
	System              // the host's; Own makes room among them
	User                // the user's, which only the step may change
)

// Mounts returns the mounts in the order in which to make them.
func (v *View) Mounts() []Mount {
	return slices.SortedStableFunc(slices.Values(v.mounts), func(a, b Mount) int {
		return cmp.Compare(len(a.Target), len(b.Target))
	})
}

// Add mounts m, in place of what the system has at and under its target.
func (v *View) Add(m Mount) error {
	target, err := v.Resolve(m.Target)
	if err != nil {
		return err
	}
	if target == "/" {
		return errors.New("nothing can be mounted at /; choose a folder")
	}
	if !v.exists(target) {
		if _, err := v.Own(target); err != nil {
			return err
		}
	}
	v.mounts = slices.DeleteFunc(v.mounts, func(old Mount) bool {
		return old.Target == target || old.Kind == System && Within(old.Target, target)
	})
	m.Target = target
	v.mounts = append(v.mounts, m)
	return nil
}

// Locate returns the host's path for an absolute path of the step, which need not
// exist. It follows symbolic links as the step would, so none leads out of the view.
func (v *View) Locate(name string) (string, error) {
	resolved, err := v.Resolve(name)
	if err != nil {
		return "", err
	}
	onHost, _ := v.lookup(resolved)
	return onHost, nil
}

// Mounted reports whether a path lies in a mount, rather than in the root.
func (v *View) Mounted(name string) bool {
	_, mount := v.lookup(path.Clean(name))
	return mount != nil
}

// HoldsMount reports whether a volume or a folder of the user's is mounted below a clean path.
func (v *View) HoldsMount(dir string) bool {
	return slices.ContainsFunc(v.mounts, func(m Mount) bool { return m.Kind != System && m.Target != dir && Within(m.Target, dir) })
}

// Resolve returns the path that name leads to inside the view, with no link left in it.
func (v *View) Resolve(name string) (string, error) {
	resolved, rest := "/", name
	for links := 0; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, element)
		onHost, _ := v.lookup(next)
		target, err := os.Readlink(onHost)
		switch {
		case errors.Is(err, syscall.EINVAL) || Missing(err): // no link
			resolved = next
			continue
		case err != nil:
			return "", err
		case links == maxLinks:
			return "", fmt.Errorf("%s: %w", name, syscall.ELOOP)
		case path.IsAbs(target):
			resolved = "/"
		}
		links++
		rest = target + "/" + rest
	}
	return resolved, nil
}

// lookup maps a clean path with no link among its folders. The mount is nil for the root.
func (v *View) lookup(name string) (onHost string, mount *Mount) {
	for i := range v.mounts {
		if m := &v.mounts[i]; Within(name, m.Target) && (mount == nil || len(m.Target) > len(mount.Target)) {
			mount = m
		}
	}
	switch {
	case mount != nil:
		return path.Join(mount.Source, name[len(mount.Target):]), mount
	case v.Image != "":
		onHost, _ = v.lookupOverlay(name)
		return onHost, nil
	default:
		return path.Join(v.Root, name), nil
	}
}

// Has reports whether there is something at a path.
func (v *View) Has(name string) bool {
	resolved, err := v.Resolve(name)
	return err == nil && v.exists(resolved)
}

func (v *View) exists(resolved string) bool {
	onHost, _ := v.lookup(resolved)
	_, err := os.Lstat(onHost)
	return err == nil
}

// Within reports whether the clean path name is dir, or lies under it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/')
}

// Missing reports whether err says that there is nothing at a path.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

package rootfs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A step on an image sees an overlay of two folders. That is mounted only in the step's
// own namespace, so we read and write its upper folder in the kernel's format: a device
// hides what the image has in its place, and a folder with this attribute hides its content.
const opaqueAttribute = "user.overlay.opaque"

// lookupOverlay maps a path that lies in no mount. blended says that it is a folder of both Root and Image.
func (v *View) lookupOverlay(name string) (onHost string, blended bool) {
	prefix := ""
	blended = true
	for element := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		prefix += "/" + element
		info, err := os.Lstat(v.Root + prefix)
		switch {
		case err != nil && blended:
			return path.Join(v.Image, name), false
		case err == nil && info.Mode()&fs.ModeCharDevice != 0:
			return v.Root + prefix + "/removed", false // which is Missing
		case err != nil || !info.IsDir():
			return path.Join(v.Root, name), false
		}
		blended = blended && isFolder(v.Image+prefix) && !isOpaque(v.Root+prefix)
	}
	return path.Join(v.Root, name), blended
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

func isOpaque(dir string) bool {
	var value [1]byte
	size, err := unix.Lgetxattr(dir, opaqueAttribute, value[:])
	return err == nil && size == 1 && value[0] == 'y'
}

// CanOverlay reports whether Root's file system keeps the attributes that an overlay needs.
func (v *View) CanOverlay() bool { return unix.Lsetxattr(v.Root, "user.stile", []byte("y"), 0) == nil }

// HideImage makes a folder that Own gave a place to hide the image's, as a mount would.
func (v *View) HideImage(onHost string) {
	if v.Image != "" && onHost != v.Root && Within(onHost, v.Root) && isFolder(onHost) {
		_ = unix.Lsetxattr(onHost, opaqueAttribute, []byte("y"), 0) // failing that, the two are merged
	}
}

// copyUp gives Root the folders down to a resolved path: like the image's, or else new ones of the step's user.
func (v *View) copyUp(dir string) error {
	if dir == "/" {
		return nil
	}
	if err := v.copyUp(path.Dir(dir)); err != nil || v.Mounted(dir) {
		return err
	}
	onHost, _ := v.lookup(dir)
	attributes := Attributes{Mode: fs.ModeDir | 0o755, UID: v.UID, GID: v.GID}
	switch info, err := os.Lstat(onHost); {
	case Missing(err):
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s: %w", dir, syscall.ENOTDIR)
	case onHost == v.Root+dir:
		return nil
	default:
		attributes = attributesOf(info)
	}
	if err := os.Mkdir(v.Root+dir, 0o700); err != nil {
		return err
	}
	return attributes.Set(v.Root + dir)
}

// Scattered reports whether the folder at a resolved path is in more than one place on the host.
func (v *View) Scattered(dir string) bool {
	if v.HoldsMount(dir) {
		return true
	}
	_, blended := v.lookupOverlay(dir)
	return v.Image != "" && !v.Mounted(dir) && blended
}

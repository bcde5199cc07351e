package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

// Home is the home folder of a step in a root made by WithSystem.
const Home = "/root"

// systemPatterns name the host's programs, and what they need to find libraries,
// hosts and certificates. The rest of /etc is none of a step's business.
var systemPatterns = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*", "/etc/localtime", "/etc/os-release",
	"/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/protocols", "/etc/services", "/etc/mime.types",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/python3*", "/etc/java*", "/etc/fonts",
}

// system is what this host has of systemPatterns: mounts, and links by their names.
var system = sync.OnceValues(func() (mounts []Mount, links map[string]string) {
	links = map[string]string{}
	for _, pattern := range systemPatterns {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			switch source, err := filepath.EvalSymlinks(name); {
			case err != nil:
			case source != name && Within(source, "/usr"):
				links[name] = source[1:]
				if path.Dir(name) != "/" {
					links[name] = source
				}
			default:
				mounts = append(mounts, Mount{Source: source, Target: name, ReadOnly: true, Kind: System})
			}
		}
	}
	return mounts, links
})

// WithSystem fills the empty folder root, and shows the host's programs in it, read-only.
func WithSystem(root string) (*View, error) {
	mounts, links := system()
	var errs []error
	for _, dir := range []string{"/tmp", "/var/tmp", "/etc", "/home", "/mnt", "/opt", "/run", Home} {
		errs = append(errs, os.MkdirAll(root+dir, 0o755))
	}
	for name, target := range links {
		errs = append(errs, os.MkdirAll(root+path.Dir(name), 0o755), os.Symlink(target, root+name))
	}
	user := "root"
	if os.Getuid() != 0 {
		user = "stile"
	}
	errs = append(errs,
		os.WriteFile(root+"/etc/passwd", fmt.Appendf(nil, "%s:x:%d:%d::%s:/bin/sh\n", user, os.Getuid(), os.Getgid(), Home), 0o644),
		os.WriteFile(root+"/etc/group", fmt.Appendf(nil, "%s:x:%d:\n", user, os.Getgid()), 0o644))
	return &View{Root: root, mounts: slices.Clone(mounts)}, errors.Join(errs...)
}

// Own returns the place in scratch for a file or a folder that the step is to find
// at name, such as /bin/kubectl. It hides what the system has there.
func (v *View) Own(name string) (string, error) {
	name = path.Clean(name)
	dir, err := v.MakeWritable(path.Dir(name))
	if err != nil {
		return "", err
	}
	name = path.Join(dir, path.Base(name))
	v.mounts = slices.DeleteFunc(v.mounts, func(m Mount) bool { return m.Kind == System && Within(m.Target, name) })
	onHost, mount := v.lookup(name)
	if mount != nil && mount.Kind == User {
		return "", fmt.Errorf("%s lies in %s, which --mount gives and stile does not write to; choose another path", name, mount.Target)
	}
	if mount == nil {
		onHost = path.Join(v.Root, name) // and never the image's
	}
	if _, err := os.Readlink(onHost); err == nil {
		return onHost, os.Remove(onHost)
	}
	return onHost, nil
}

// MakeWritable lets the step add to a folder that lies among the system's or the image's, and
// returns the folder's path with its links followed.
func (v *View) MakeWritable(dir string) (string, error) {
	dir, err := v.Resolve(dir)
	if err == nil && v.Image != "" {
		return dir, v.copyUp(dir)
	}
	for err == nil {
		_, mount := v.lookup(dir)
		if mount == nil || mount.Kind != System {
			break
		}
		err = v.unfold(*mount)
	}
	return dir, err
}

// unfold replaces a mounted folder by one of our own with the same entries, or takes
// a step towards that. Not every bubblewrap has overlays, and a mount for each of a
// thousand files is slow, so files become links into a second mount of the folder.
func (v *View) unfold(m Mount) error {
	// Our folder must lie in scratch, so what holds the mount point goes first.
	if _, outer := v.lookup(path.Dir(m.Target)); outer != nil && outer.Kind == System {
		return v.unfold(*outer)
	} else if outer != nil && outer.Kind == User {
		return fmt.Errorf("nothing can be added to %s, which lies in the --mount at %s", m.Target, outer.Target)
	}
	entries, err := os.ReadDir(m.Source)
	if err != nil {
		return err
	}
	v.mounts = slices.DeleteFunc(v.mounts, func(other Mount) bool { return other == m })
	dir, _ := v.lookup(m.Target)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	shadow := v.shadow(m)
	for _, entry := range entries {
		source, target := path.Join(m.Source, entry.Name()), path.Join(m.Target, entry.Name())
		link := path.Join(shadow, entry.Name())
		switch {
		case slices.ContainsFunc(v.mounts, func(other Mount) bool { return other.Target == target }):
			continue
		case entry.IsDir():
			v.mounts = append(v.mounts, Mount{Source: source, Target: target, ReadOnly: m.ReadOnly, Kind: System})
			continue
		case entry.Type() == fs.ModeSymlink:
			if link, err = os.Readlink(source); err != nil {
				return err
			}
		}
		if err := os.Symlink(link, path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// shadow returns a second place at which m's folder can be read. One that lies in
// an earlier shadow is found there, so that a program still has its ../lib beside it.
func (v *View) shadow(m Mount) string {
	const shadows = "/.stile/host"
	count := 0
	for _, other := range v.mounts {
		if !Within(other.Target, shadows) {
			continue
		}
		if Within(m.Source, other.Source) {
			return other.Target + m.Source[len(other.Source):]
		}
		count++
	}
	target := path.Join(shadows, strconv.Itoa(count))
	v.mounts = append(v.mounts, Mount{Source: m.Source, Target: target, ReadOnly: true, Kind: User})
	return target
}

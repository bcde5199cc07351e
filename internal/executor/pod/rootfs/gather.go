package rootfs

import (
	"io/fs"
	"os"
	"path"
	"slices"
)

// Gather makes, at a new path of the host, the tree that the step sees at a resolved path.
// The image's files are copied, and others linked where that is possible.
func (v *View) Gather(name, to string) error {
	return (&gatherer{View: v, copies: map[uint64]string{}}).gather(name, to)
}

type gatherer struct {
	*View
	// copies has the first copy of each of the image's files that has several names, by its inode.
	copies map[uint64]string
}

func (g *gatherer) gather(name, to string) error {
	from, _ := g.lookup(name)
	info, err := os.Lstat(from)
	switch {
	case Missing(err):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		err = g.gatherFolder(name, from, to)
	case info.Mode()&fs.ModeSymlink != 0:
		err = copyLink(from, to)
	case !info.Mode().IsRegular():
		return nil
	case g.link(from, to, info):
		return nil
	default:
		err = copyFile(from, to)
	}
	if err != nil {
		return err
	}
	return attributesOf(info).Set(to)
}

func (g *gatherer) gatherFolder(name, from, to string) error {
	folders := []string{from}
	if _, blended := g.lookupOverlay(name); g.Image != "" && blended && !g.Mounted(name) {
		folders = append(folders, path.Join(g.Image, name))
	}
	var names []string
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	slices.Sort(names)
	for _, entry := range slices.Compact(names) {
		if err := g.gather(path.Join(name, entry), path.Join(to, entry)); err != nil {
			return err
		}
	}
	return nil
}

// link reports whether a hard link could take a copy's place.
func (g *gatherer) link(from, to string, info fs.FileInfo) bool {
	if g.Image == "" || !Within(from, g.Image) {
		return os.Link(from, to) == nil
	}
	if first, copied := g.copies[Stat(info).Ino]; copied {
		return os.Link(first, to) == nil
	}
	if Stat(info).Nlink > 1 {
		g.copies[Stat(info).Ino] = to
	}
	return false
}

func copyLink(from, to string) error {
	text, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(text, to)
}

func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return CreateFile(to, file)
}

// Flatten makes a copy of the image, with what has been put over it, the view's root. It is for where no overlay can be mounted.
func (v *View) Flatten(root string) error {
	if err := (&View{Root: v.Root, Image: v.Image}).Gather("/", root); err != nil {
		return err
	}
	v.Root, v.Image = root, ""
	return nil
}

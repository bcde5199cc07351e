package imagetest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// Image describes an image to build.
type Image struct {
	Config image.Config
	Layers []Layer
	// Architectures, if set, makes it an index with a copy for each. Otherwise it is for this machine.
	Architectures []string
}

// Layer lists the entries of a tar archive.
type Layer []File

// File is an entry of a layer. Its path goes into the archive as it is.
type File struct {
	Path, Content string
	// Type is one of archive/tar's, and by default a plain file. Link is a link's target.
	Type byte
	Link string
	// Mode is 0755 by default. Owner is both the user and the group.
	Mode  int64
	Owner int
}

// BusyboxLayer has this machine's static busybox with its commands in /bin, a /tmp,
// and the users root and app (1000, at home in /home/app).
func BusyboxLayer() (Layer, error) {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if file, err := elf.NewFile(bytes.NewReader(program)); err != nil || file.Section(".interp") != nil {
		return nil, fmt.Errorf("%s is not a static program for Linux", path)
	}
	commands, err := exec.Command(path, "--list").Output()
	layer := Layer{
		{Path: "bin/busybox", Content: string(program)},
		{Path: "etc/passwd", Mode: 0o644, Content: "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"},
		{Path: "etc/group", Mode: 0o644, Content: "root:x:0:\napp:x:1000:\n"},
		{Path: "root", Type: tar.TypeDir, Mode: 0o700},
		{Path: "home/app", Type: tar.TypeDir, Owner: 1000},
		{Path: "tmp", Type: tar.TypeDir, Mode: 0o1777},
	}
	for _, command := range strings.Fields(string(commands)) {
		if command != "busybox" {
			layer = append(layer, File{Path: "bin/" + command, Type: tar.TypeSymlink, Link: "busybox"})
		}
	}
	return layer, err
}

// Busybox is BusyboxLayer for a test, which it skips if the program is missing.
func Busybox(t testing.TB) Layer {
	t.Helper()
	layer, err := BusyboxLayer()
	if err != nil {
		testenv.Missing(t, "this test needs the package busybox-static: %v", err)
	}
	return layer
}

// pushable is an image or an index.
type pushable interface {
	partial.WithRawManifest
	Digest() (v1.Hash, error)
}

func (i Image) build() (pushable, error) {
	if len(i.Architectures) == 0 {
		return i.buildFor(runtime.GOARCH)
	}
	var index v1.ImageIndex = empty.Index
	for _, architecture := range i.Architectures {
		built, err := i.buildFor(architecture)
		if err != nil {
			return nil, err
		}
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func (i Image) buildFor(architecture string) (v1.Image, error) {
	c := i.Config
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: c.Entrypoint, Cmd: c.Cmd, User: c.User, Env: c.Env, WorkingDir: c.WorkingDir},
	})
	for _, layer := range i.Layers {
		if err != nil {
			break
		}
		built, err = layer.appendTo(built)
	}
	return built, err
}

func (l Layer) appendTo(base v1.Image) (v1.Image, error) {
	var plain, packed bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, f := range l {
		err := archive.WriteHeader(&tar.Header{
			Name: f.Path, Typeflag: cmp.Or(f.Type, tar.TypeReg), Linkname: f.Link, Size: int64(len(f.Content)),
			Mode: cmp.Or(f.Mode, 0o755), Uid: f.Owner, Gid: f.Owner,
		})
		if err == nil {
			_, err = archive.Write([]byte(f.Content))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := packer.Write(plain.Bytes())
	if err := errors.Join(err, packer.Close()); err != nil {
		return nil, err
	}
	diffID, _, err := v1.SHA256(&plain)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, packedLayer{static.NewLayer(packed.Bytes(), types.DockerLayer), diffID})
}

// packedLayer adds to a static layer the hash of its unpacked bytes, which engines check.
type packedLayer struct {
	v1.Layer
	diffID v1.Hash
}

func (l packedLayer) DiffID() (v1.Hash, error) { return l.diffID, nil }

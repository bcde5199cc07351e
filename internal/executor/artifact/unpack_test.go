package artifact

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

// tarball archives entries: "name" for a file that holds x, "name -> target"
// for a symbolic link and "name => target" for a hard one.
func tarball(t *testing.T, entries ...string) string {
	var out strings.Builder
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for _, entry := range entries {
		if parts := strings.Fields(entry); len(parts) == 3 {
			kind := map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink}[parts[1]]
			must(t, w.WriteHeader(&tar.Header{Name: parts[0], Typeflag: kind, Linkname: parts[2]}))
			continue
		}
		must(t, w.WriteHeader(&tar.Header{Name: entry, Size: 1, Mode: 0o644}))
		_, err := io.WriteString(w, "x")
		must(t, err)
	}
	must(t, errors.Join(w.Close(), compressed.Close()))
	return out.String()
}

func zipFile(t *testing.T, entries ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		header := &zip.FileHeader{Name: name}
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		} else {
			target = "x"
		}
		content, err := w.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(content, target)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func TestUnpacksAsArgoDoes(t *testing.T) {
	r := newRig(t)
	several, zipped := tarball(t, "./a", "/d/b", "c => ./a"), zipFile(t, "a", "b")
	r.fetch(raw(several, ""), files{"a": "x", "d/b": "x", "c": "x"})
	r.fetch(raw(several+"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00", ""), files{"a": "x", "d/b": "x", "c": "x"})
	r.fetch(raw(several, model.ArchiveNone), files{".": several})
	r.fetch(raw(tarball(t, "top/a"), ""), files{"a": "x"})
	r.fetch(raw(zipped, ""), files{".": zipped})
	r.fetch(raw(zipped, model.ArchiveZip), files{"a": "x", "b": "x"})

	var plain strings.Builder
	compressed := gzip.NewWriter(&plain)
	_, err := io.WriteString(compressed, strings.Repeat("not a tar\n", 100))
	must(t, errors.Join(err, compressed.Close()))
	r.fetch(raw(plain.String(), ""), files{".": plain.String()})
}

func TestDamagedArchives(t *testing.T) {
	r, whole := newRig(t), tarball(t, "a", "b")
	r.refuse(raw("text", model.ArchiveTar), "as a tar archive")
	r.refuse(raw("text", model.ArchiveZip), "as a zip archive")
	r.refuse(raw(whole[:len(whole)-4], ""), "unexpected EOF")
	r.refuse(raw(whole[:len(whole)-8]+"00000000", ""), "checksum")
}

func TestArchivesStayInTheirTarget(t *testing.T) {
	r, untouched := newRig(t), files{"victim": "safe"}
	outside := untouched.write(t)
	victim := filepath.Join(outside, "victim")
	climb := strings.Repeat("../", 20) + outside
	for _, entries := range [][]string{
		{climb + "/victim"},
		{"l -> " + outside, "l/victim"},
		{"l -> " + climb, "l/new/file"},
		{"a -> .", "a/b -> ..", "b/file"},
		{"lone -> " + victim},
	} {
		r.refuse(raw(tarball(t, entries...), model.ArchiveTar), "archive")
		r.refuse(raw(zipFile(t, entries...), model.ArchiveZip), "archive")
	}
	for _, entries := range [][]string{{"h => " + victim}, {"h => " + climb + "/victim"}, {"l -> " + outside, "h => l/victim"}} {
		r.refuse(raw(tarball(t, entries...), model.ArchiveTar), "archive")
	}
	r.fetch(raw(tarball(t, "l -> "+victim, "l"), ""), files{".": "x"})
	r.fetch(raw(tarball(t, victim, "b"), ""), files{victim[1:]: "x", "b": "x"})
	untouched.check(t, outside)
}

package module

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/internal/executor/module/connection"
)

// maxScriptBytes keeps a script well within the 128 KiB that Linux allows an argument.
const maxScriptBytes = 48 << 10

// commands are shell commands to run in order, up to the first that fails.
type commands []string

// add appends a command. Its last word is a path.
func (list *commands) add(words ...string) {
	words[len(words)-1] = connection.Operand(words[len(words)-1])
	*list = append(*list, connection.Join(words...))
}

// addf appends a line in which each %s stands for a path.
func (list *commands) addf(format string, paths ...string) {
	quoted := make([]any, len(paths))
	for i, path := range paths {
		quoted[i] = connection.Quote(connection.Operand(path))
	}
	*list = append(*list, fmt.Sprintf(format, quoted...))
}

// temporary names a file beside path, and sees that no failure or stop leaves it behind.
func (list *commands) temporary(path, suffix string) string {
	name := path[:strings.LastIndexByte(path, '/')+1] + ".stile-" + rand.Text() + suffix
	list.addf(`temporary=%s; trap 'rm -f "$temporary"' EXIT; trap 'exit 143' TERM`, name)
	return name
}

// replace renames at once, even over a link to a folder, which a plain mv would enter.
func (list *commands) replace(from, to string) {
	list.addf(`if [ -d %[2]s ]; then mv -fT %[1]s %[2]s 2>/dev/null || mv -fh %[1]s %[2]s; else mv -f %[1]s %[2]s; fi`, from, to)
}

func (list commands) script() string { return strings.Join(list, " || exit\n") }

// apply runs the commands in as few scripts as they fit.
func (h *host) apply(ctx context.Context, list commands) error {
	for len(list) > 0 {
		lines, size := 0, 0
		for ; lines < len(list) && size < maxScriptBytes; lines++ {
			size += len(list[lines])
		}
		if _, err := h.script(ctx, list[:lines].script(), nil); err != nil {
			return err
		}
		list = list[lines:]
	}
	return nil
}

// attributes are what a task asks of a file besides its content. Each may be absent.
type attributes struct {
	owner, group string
	mode         mode
}

func (a *arguments) ownership() attributes {
	want := attributes{owner: a.text("owner"), group: a.text("group")}
	if strings.Contains(want.owner, ":") {
		a.fail("owner cannot hold a colon; give the group as group")
	}
	return want
}

// expected is the entry of a file that commands are about to make, whose owner is not known.
func (h *host) expected(path string, kind uint32) entry {
	permissions := uint32(0o666)
	if kind == kindFolder {
		permissions = 0o777
	}
	return entry{path: path, mode: kind | permissions&^h.umask, uid: -1, gid: -1}
}

// setAttributes plans only what differs: a needless chown would clear a setuid bit.
func (h *host) setAttributes(list *commands, e entry, want attributes) {
	before := len(*list)
	if differs(want.owner, e.owner, e.uid) {
		list.add("chown", "-h", "--", want.owner, e.path)
	}
	if differs(want.group, e.group, e.gid) {
		list.add("chgrp", "-h", "--", want.group, e.path)
	}
	if want.mode == nil || e.is(kindLink) {
		return
	}
	if permissions := want.mode(e.mode, h.umask); permissions != e.permissions() || len(*list) > before || e.uid < 0 {
		list.add("chmod", fmt.Sprintf("%05o", permissions), e.path) // with fewer digits, GNU leaves a folder's setgid bit
	}
}

func differs(want, name string, id int64) bool {
	return want != "" && want != name && want != strconv.FormatInt(id, 10)
}

// makeFolders plans the folders that are missing, and their parents, each with the attributes.
func (h *host) makeFolders(ctx context.Context, list *commands, want attributes, folders ...string) error {
	var paths []string
	for _, folder := range folders {
		for i, c := range folder + "/" {
			if c == '/' && i > 0 && folder[i-1] != '/' {
				paths = append(paths, folder[:i])
			}
		}
	}
	slices.Sort(paths)
	entries, err := h.inspect(ctx, look{follow: true}, slices.Compact(paths)...)
	if err != nil {
		return err
	}
	for _, e := range entries {
		switch {
		case e.is(kindFolder), strings.HasSuffix(e.path, "/.."): // which a missing folder hides, but is not new
		case e.exists():
			return fmt.Errorf("%s already exists as a %s", e.path, e.state())
		default:
			list.add("mkdir", "-p", e.path)
			h.setAttributes(list, h.expected(e.path, kindFolder), want)
		}
	}
	return nil
}

// join puts a name below a folder. It does not clean the path, since ".." may follow a link.
func join(folder, name string) string { return strings.TrimRight(folder, "/") + "/" + name }

// parent is the folder that holds a path.
func parent(path string) string { return path[:strings.LastIndexByte(path, '/')+1] + "." }

package pod

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

var errRunsAsRoot = errors.New("it would run as root, which its runAsNonRoot forbids; give it a runAsUser other than 0")

// userOver returns an image's USER, with the container's runAsUser and runAsGroup over it.
func (l *launch) userOver(imageUser string) string {
	name, group, _ := strings.Cut(imageUser, ":")
	if l.Security.User != nil {
		name, group = fmt.Sprint(*l.Security.User), ""
	}
	if l.Security.Group != nil {
		name, group = cmp.Or(name, "0"), fmt.Sprint(*l.Security.Group)
	}
	return strings.TrimSuffix(name+":"+group, ":")
}

// The fields of /etc/passwd and /etc/group.
const (
	nameField, idField    = 0, 2
	groupField, homeField = 3, 5
	membersField          = 3
)

// userIn reads a USER by a root's /etc/passwd and /etc/group. A number need not be in them.
func userIn(view *rootfs.View, spec string) (who *syscall.Credential, home string, err error) {
	name, group, _ := strings.Cut(spec, ":")
	name = cmp.Or(name, "0")
	account, groups := findRow(readRows(view, "/etc/passwd", homeField), name), readRows(view, "/etc/group", membersField)
	who, home = &syscall.Credential{Uid: toID(name)}, "/"
	switch {
	case account != nil:
		who.Uid, who.Gid, home = toID(account[idField]), toID(account[groupField]), cmp.Or(account[homeField], "/")
		for _, row := range groups {
			if slices.Contains(strings.Split(row[membersField], ","), account[nameField]) {
				who.Groups = append(who.Groups, toID(row[idField]))
			}
		}
	case !isID(name) && name != "root":
		return nil, "", fmt.Errorf("the image has no user %q; give the container a runAsUser", name)
	}
	switch row := findRow(groups, group); {
	case row != nil:
		who.Gid = toID(row[idField])
	case isID(group) || group == "root":
		who.Gid = toID(group)
	case group != "":
		return nil, "", fmt.Errorf("the image has no group %q; give the container a runAsGroup", group)
	}
	return who, home, nil
}

// readRows returns the lines of /etc/passwd or /etc/group that have an id, and go as far as a field.
func readRows(view *rootfs.View, name string, lastField int) (rows [][]string) {
	const mostBytes = 16 << 20
	onHost, err := view.Locate(name)
	if err != nil {
		return nil
	}
	file, err := os.OpenFile(onHost, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not hang us
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, mostBytes))
	for line := range strings.Lines(string(text)) {
		if row := strings.Split(strings.TrimSpace(line), ":"); len(row) > lastField && isID(row[idField]) {
			rows = append(rows, row)
		}
	}
	return rows
}

func findRow(rows [][]string, nameOrID string) []string {
	field := nameField
	if isID(nameOrID) {
		field = idField
	}
	if i := slices.IndexFunc(rows, func(row []string) bool { return row[field] == nameOrID }); i >= 0 && nameOrID != "" {
		return rows[i]
	}
	return nil
}

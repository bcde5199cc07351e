package module_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestCopyKeepsAttributesAndTheACL(t *testing.T) {
	t.Parallel()
	// The ACL is user::rw-, user:1234:r--, group::---, mask::r--, other::---.
	const noID = "\xff\xff\xff\xff"
	attributes := map[string]string{"user.note": "a\nb", "system.posix_acl_access": "\x02\x00\x00\x00" +
		"\x01\x00\x06\x00" + noID + "\x02\x00\x04\x00\xd2\x04\x00\x00" + "\x04\x00\x00\x00" + noID + "\x10\x00\x04\x00" + noID + "\x20\x00\x00\x00" + noID}
	test := func(r *rig) {
		path := r.put(odd, "old", 0o640)
		for name, value := range attributes {
			if err := unix.Setxattr(path, name, []byte(value), 0); err != nil {
				r.Skipf("the file system takes no %s: %v", name, err)
			}
		}
		r.converges("copy", object{"content": "new", "dest": path})
		r.holds(odd, "-rw-r-----", "new")
		for name, want := range attributes {
			got := make([]byte, 100)
			if _, err := unix.Getxattr(path, name, got); err != nil || !strings.HasPrefix(string(got), want) {
				r.Errorf("%s is %q (%v), want %q", name, got, err, want)
			}
		}
	}
	t.Run("gnu", func(t *testing.T) { test(localRig(t)) })
	t.Run("busybox", func(t *testing.T) {
		if _, err := exec.LookPath("getfattr"); err != nil {
			t.Skip("this test needs getfattr")
		}
		bin := t.TempDir()
		check(os.Symlink(testenv.Tool(t, "busybox"), bin+"/cp"))
		test(localRig(t, "PATH="+bin+":"+os.Getenv("PATH")))
	})
}

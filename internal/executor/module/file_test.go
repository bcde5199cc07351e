package module_test

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	os.Exit(m.Run())
}

func TestFile(t *testing.T) {
	overAll(t, func(r *rig) {
		r.converges("file", object{"path": "~/" + odd + "/b/", "state": "directory", "mode": "2750"}).has(object{"state": "directory", "mode": "02750"})
		r.holds(odd, "dgrwxr-x---", "")
		r.converges("file", object{"path": r.path(odd), "mode": 0o755})
		r.holds(odd, "drwxr-xr-x", "")

		file := r.path(odd, "b", odd)
		r.run("file", object{"path": file}).fails("is absent, cannot continue")
		r.run("file", object{"dest": file, "state": "touch", "mode": "go-r"}).ok(object{"changed": true, "mode": "0600", "dest": file})
		r.run("file", object{"dest": file, "state": "touch"}).ok(object{"changed": true})
		r.run("file", object{"path": file + "/c", "state": "directory"}).fails("already exists as a file")

		outside := r.put("outside", "x", 0o600)
		check(os.Symlink(outside, r.path(odd, "link")))
		r.converges("file", object{"path": r.path(odd), "recurse": "yes", "mode": "u=rwX,g=rX,o="})
		r.holds(odd+"/b", "drwxr-x---", "")
		r.holds(odd+"/b/"+odd, "-rw-r-----", "")
		r.holds("outside", "-rw-------", "x")

		check(os.Symlink(r.path(odd), r.path("way")))
		r.converges("file", object{"path": r.path("way/"), "state": "absent"}).has(object{"state": "absent"})
		r.holds(odd+"/b/"+odd, "", "")
		r.converges("file", object{"name": r.path(odd), "state": "absent"})
		r.lacks("-a*")
		r.holds("outside", "", "x")

		r.run("file", object{"path": "", "state": "absent"}).fails("path is missing")
		r.run("file", object{"path": outside, "state": "gone"}).fails("it must be absent")
		r.run("file", object{"path": outside, "mode": "0999"}).fails("neither octal")
		r.run("file", object{"path": outside, "follow": "maybe"}).fails("true or false")
	})
}

func TestRecursionReachesEveryName(t *testing.T) {
	overAll(t, func(r *rig) {
		names := []string{".a", "..a", "*", "..?*", "[x]/.b/c", "[x]/a b"}
		for i := range 120 { // more than one command takes
			names = append(names, "many/"+strconv.Itoa(i))
		}
		for _, name := range names {
			check(os.MkdirAll(filepath.Dir(r.path("top", name)), 0o700))
			mode := os.FileMode(0o600)
			if strings.HasPrefix(name, "many/") && name != "many/0" && name != "many/99" {
				mode = 0o700 // as it is to be, which saves a chmod
			}
			r.put("top/"+name, "", mode)
		}
		r.converges("file", object{"path": r.path("top"), "recurse": true, "mode": "0700"})
		for _, name := range names {
			r.holds("top/"+name, "-rwx------", "")
		}
	})
}

func TestTimes(t *testing.T) {
	overAll(t, func(r *rig) {
		path := r.path(odd)
		r.converges("file", object{"path": path, "state": "touch", "access_time": "preserve", "modification_time": "preserve"})
		r.converges("file", object{"path": path, "modification_time": "202006151200.00"})
		if year := must(os.Stat(path)).ModTime().Year(); year != 2020 {
			r.Errorf("the file is from %d", year)
		}
		r.run("file", object{"path": path, "state": "touch"}).ok(object{"changed": true})
		if must(os.Stat(path)).ModTime().Year() == 2020 {
			r.Error("touch left the time")
		}
		r.run("file", object{"path": path, "access_time": "noon"}).fails("must be preserve, now or a time")
	})
}

func TestRelativeNamesAreNoOptions(t *testing.T) {
	r := localRig(t)
	for _, name := range []string{odd, "-", "--help"} {
		r.converges("copy", object{"dest": name, "content": "x", "mode": "0600"})
		r.holds(name, "-rw-------", "x")
		r.converges("file", object{"path": name, "state": "absent"})
		r.converges("file", object{"path": name, "state": "directory", "recurse": true, "mode": "0700"})
	}
}

func TestLinks(t *testing.T) {
	overAll(t, func(r *rig) {
		first, link := r.put(odd+"/f", "1", 0o644), r.path("current")
		r.put("v2/f", "2", 0o644)
		r.converges("file", object{"path": link, "src": odd, "state": "link"}).has(object{"state": "link"})
		r.holds("current", "", odd)
		r.converges("file", object{"path": link, "src": "~/v2", "state": "link", "mode": "0700"})
		r.holds("current/f", "", "2")
		r.holds("v2", "drwx------", "")
		r.run("file", object{"path": link, "src": "none", "state": "link"}).fails("src file does not exist")
		r.converges("file", object{"path": link, "src": "none", "state": "link", "force": true})
		r.run("file", object{"path": first, "src": r.dir, "state": "link"}).fails("refusing to convert")
		r.run("file", object{"path": r.path("v2"), "src": first, "state": "link", "force": true}).fails("not empty")

		r.converges("file", object{"path": r.path("hard"), "src": first, "state": "hard"}).has(object{"state": "hard"})
		r.run("file", object{"path": r.path("v2/f"), "src": first, "state": "hard"}).fails("cannot link")
		r.converges("file", object{"path": r.path("v2/f"), "src": first, "state": "hard", "force": true})
		r.holds("v2/f", "", "1")
		r.lacks(".stile-*")
	})
}

func TestOwnership(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "this test needs root, to give files away")
	}
	nobody := must(user.Lookup("nobody"))
	uid := must(strconv.Atoi(nobody.Uid))
	overAll(t, func(r *rig) {
		path := r.put(odd, "old", 0o755|os.ModeSetuid)
		r.converges("file", object{"path": path, "owner": "nobody", "group": 4321, "mode": "4755"}).
			has(object{"owner": "nobody", "uid": uid, "gid": 4321, "group": "4321", "mode": "04755"})
		r.converges("copy", object{"dest": path, "content": "new"}).has(object{"uid": uid, "gid": 4321, "mode": "04755"})
		r.run("copy", object{"dest": path, "content": "newer", "owner": "no-such-user"}).fails("no-such-user")
		r.holds(odd, "", "new")
	})
}

func TestCopy(t *testing.T) {
	overAll(t, func(r *rig) {
		binary, dest := model.ModuleFile{Name: odd, Data: []byte("\x00\xff\n")}, r.path(odd)
		r.converges("copy", object{"dest": "~"}, binary).has(object{"dest": dest, "size": 3, "mode": "0644", "state": "file"})
		r.holds(odd, "-rw-r--r--", "\x00\xff\n")
		r.converges("copy", object{"dest": dest, "mode": "u+x,o="}, binary)
		r.run("copy", object{"dest": dest, "force": false, "mode": "0600", "content": "x"}).ok(object{"changed": false})

		before := must(os.Open(dest))
		defer before.Close()
		o := r.converges("copy", object{"dest": dest, "backup": true, "validate": "grep -q abc %s"}, model.ModuleFile{Data: []byte("abc")}).
			has(object{"checksum": "a9993e364706816aba3e25717850c26c9cd0d89d"})
		r.holds(odd, "-rwxr-----", "abc")
		r.holds(o.get("backup_file").(string)[len(r.dir):], "-rwxr-----", "\x00\xff\n")
		if os.SameFile(must(before.Stat()), must(os.Stat(dest))) {
			r.Error("the file was written in place")
		}

		r.run("copy", object{"dest": dest, "content": "bad", "validate": `sh -c 'cat "$0"; echo why >&2; exit 3' %s`}).
			fails("failed to validate").has(object{"exit_status": 3, "stdout": "bad", "stderr": "why\n", "changed": false})
		r.holds(odd, "", "abc")
		r.lacks(".stile-*")

		check(os.Symlink(dest, r.path("link")))
		r.converges("copy", object{"dest": r.path("link"), "content": "through", "follow": true})
		r.converges("copy", object{"dest": r.path("link")}, model.ModuleFile{})
		r.holds("link", "-rw-r--r--", "")
		r.holds(odd, "", "through")

		r.converges("copy", object{"dest": r.path("kept"), "mode": "preserve"}, model.ModuleFile{Mode: 0o750}).has(object{"mode": "0750"})
		r.converges("copy", object{"dest": r.path("new/er/"), "directory_mode": "0700"}, binary)
		r.holds("new", "drwx------", "")
		r.run("copy", object{"dest": r.path("none/a"), "content": "x"}).fails("its folder does not exist")
		r.run("copy", object{"dest": r.dir, "content": "x"}).fails("must name a file")
		r.run("copy", object{"dest": dest, "content": "x", "validate": "true"}).fails("must contain %s")
		r.run("copy", object{"dest": r.path("new")}, model.ModuleFile{Name: "../a", InFolder: true}).fails("leads out of dest")
	})
}

func TestCopyFolders(t *testing.T) {
	overAll(t, func(r *rig) {
		large := string(make([]byte, 3<<20))
		r.converges("copy", object{"dest": r.path("src"), "mode": "0750"},
			model.ModuleFile{Name: "a", InFolder: true, Data: []byte(large)}, model.ModuleFile{Name: odd + "/" + odd, InFolder: true, Data: []byte("b")})
		r.holds("src/a", "-rwxr-x---", large)
		r.holds("src/"+odd, "drwxr-xr-x", "")

		check(os.Symlink("a", r.path("src/link")))
		check(os.Mkdir(r.path("src/empty"), 0o755))
		r.converges("copy", object{"src": "~/src", "dest": r.path("whole"), "remote_src": true})
		r.holds("whole/src/"+odd+"/"+odd, "-rwxr-x---", "b")
		r.holds("whole/src/link", "", "a")
		r.holds("whole/src/empty", "drwxr-xr-x", "")
		r.converges("copy", object{"src": r.path("src", odd, ""), "dest": r.path("inside"), "remote_src": true})
		r.holds("inside/"+odd, "", "b")
		r.converges("copy", object{"src": r.path("inside", odd), "dest": r.dir, "remote_src": true, "mode": "preserve"})
		r.holds(odd, "-rwxr-x---", "b")
		r.run("copy", object{"src": r.path("none"), "dest": r.dir, "remote_src": true}).fails("not found")
	})
}

func TestStat(t *testing.T) {
	overAll(t, func(r *rig) {
		path := r.put(odd, "abc", 0o640)
		check(os.Symlink(odd, r.path("link")))
		r.run("stat", object{"path": path}).ok(object{
			"changed": false, "stat.exists": true, "stat.isreg": true, "stat.isdir": false, "stat.size": 3, "stat.mode": "0640",
			"stat.rgrp": true, "stat.wgrp": false, "stat.readable": true, "stat.executable": false, "stat.path": path, "stat.nlink": 1,
			"stat.pw_name": must(user.Current()).Username, "stat.mtime": must(os.Stat(path)).ModTime().Unix(),
			"stat.checksum": "a9993e364706816aba3e25717850c26c9cd0d89d",
		})
		r.run("stat", object{"path": "~/link"}).ok(object{"stat.islnk": true, "stat.lnk_target": odd, "stat.lnk_source": path, "stat.checksum": nil})
		r.run("stat", object{"path": "~/link", "follow": true, "checksum_algorithm": "md5"}).
			ok(object{"stat.islnk": false, "stat.checksum": "900150983cd24fb0d6963f7d28e17f72"})
		r.run("stat", object{"path": r.dir}).ok(object{"stat.isdir": true})
		r.run("stat", object{"path": path + "/below"}).ok(object{"stat": object{"exists": false}})
		r.run("stat", object{"path": path, "checksum": "crc"}).fails("must be one of")
	})
}

func TestSetup(t *testing.T) {
	overAll(t, func(r *rig) {
		task := r.task("setup", nil)
		task.Action.Module.Env = map[string]string{"A": odd, "PATH": "/bin"}
		o := r.perform(r.Context(), task).ok(object{
			"changed": false, "ansible_facts.ansible_nodename": must(os.Hostname()), "ansible_facts.ansible_user_uid": os.Getuid(),
			"ansible_facts.ansible_user_dir": must(user.Current()).HomeDir,
			"ansible_facts.ansible_env.A":    odd, "ansible_facts.ansible_env.PATH": "/bin",
		})
		for _, name := range []string{"system", "kernel", "distribution", "os_family", "memtotal_mb", "processor_vcpus", "uptime_seconds", "date_time.epoch"} {
			if value := o.get("ansible_facts.ansible_" + name); value == nil || value == "" || value == 0.0 {
				r.Errorf("%s is %v", name, value)
			}
		}
		r.run("setup", object{"filter": "user_u*"}).ok(object{"ansible_facts": object{"ansible_user_uid": os.Getuid()}})
	})
}

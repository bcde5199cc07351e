package module_test

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/module"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// odd is a name that goes wrong wherever it is not treated as data.
const odd = "-a b'c\"d\ne`f`;$(g)*\\ é\n"

type object = map[string]any

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// key is a private key, and its file.
type key struct {
	ssh.Signer
	private any
	path    string
}

func saveKey(path string, private any) key {
	check(os.WriteFile(path, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), 0o600))
	return key{Signer: must(ssh.NewSignerFromKey(private)), private: private, path: path}
}

func newKey(path string) key {
	_, private, err := ed25519.GenerateKey(nil)
	check(err)
	return saveKey(path, private)
}

// server is an sshd whose logins are noisy. Its one key is both the user's and the host's.
type server struct {
	*testenv.SSHD
	key key
}

func newServer(t testing.TB, settings ...string) *server {
	s := &server{SSHD: testenv.StartSSHD(t, settings...)}
	s.key = saveKey(s.KeyFile, must(ssh.ParseRawPrivateKey(must(os.ReadFile(s.KeyFile)))))
	check(os.WriteFile(s.Home+"/.bashrc", []byte("echo noise from the login; echo more >&2\n"), 0o600))
	return s
}

func (s *server) know(lines string) { check(os.WriteFile(s.KnownHostsFile, []byte(lines), 0o600)) }
func (s *server) address() string   { return "127.0.0.1:" + strconv.Itoa(s.Port) }

func (s *server) knownLine(k key) string {
	return knownhosts.Line([]string{s.address()}, k.PublicKey()) + "\n"
}

func (s *server) connection() model.Connection {
	return model.Connection{Address: "127.0.0.1", Port: s.Port, KeyFile: s.KeyFile, KnownHostsFile: s.KnownHostsFile}
}

// rig performs tasks on one host, whose home and playground is dir.
type rig struct {
	testing.TB
	dir        string
	connection model.Connection
	executor   *module.Executor
	// printed gets a token whenever a task prints.
	printed chan struct{}
}

func newRig(t testing.TB, dir string, c model.Connection, config module.Config) *rig {
	r := &rig{TB: t, dir: must(filepath.EvalSymlinks(dir)), connection: c, printed: make(chan struct{}, 100)}
	config.WorkDir, config.Blobs, config.Grace = t.TempDir(), folder.New(t.TempDir()), time.Second
	config.Environ = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir}, config.Environ...)
	config.Follow = func(*model.Task, model.Chunk) {
		select {
		case r.printed <- struct{}{}:
		default:
		}
	}
	r.executor = module.New(config)
	t.Cleanup(func() { check(r.executor.Close()) })
	return r
}

func localRig(t testing.TB, environ ...string) *rig {
	return newRig(t, t.TempDir(), model.Connection{Local: true}, module.Config{Environ: environ})
}

func (s *server) rig(t testing.TB) *rig { return newRig(t, s.Home, s.connection(), module.Config{}) }

// overBoth runs a test locally and over SSH.
func overBoth(t *testing.T, test func(r *rig)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(localRig(t)) })
	t.Run("ssh", func(t *testing.T) { test(newServer(t).rig(t)) })
}

// overAll also runs it with BusyBox's tools, and on a host that lacks what is not among GNU's coreutils, grep, sed and gawk.
func overAll(t *testing.T, test func(r *rig)) {
	overBoth(t, test)
	t.Run("busybox", func(t *testing.T) {
		busybox, bin := testenv.Tool(t, "busybox"), t.TempDir()
		for applet := range strings.FieldsSeq(string(must(exec.Command(busybox, "--list").Output()))) {
			check(os.Symlink(busybox, filepath.Join(bin, applet)))
		}
		test(localRig(t, "PATH="+bin))
	})
	t.Run("minimal", func(t *testing.T) {
		bin := t.TempDir()
		for tool := range strings.FieldsSeq("find xargs which tar cmp diff hostname ip getent getconf openssl") {
			check(os.WriteFile(filepath.Join(bin, tool), []byte("#!/bin/sh\nexit 127\n"), 0o755))
		}
		test(localRig(t, "PATH="+bin+":"+os.Getenv("PATH")))
	})
}

func (r *rig) task(name string, args object, files ...model.ModuleFile) *model.Task {
	return &model.Task{
		Run: "run", RunName: "play", Node: 7, Name: "play.task", Host: model.Host{Dir: r.dir},
		Action: model.Action{Module: &model.Module{Name: name, Args: string(must(json.Marshal(args))), Files: files, Connection: r.connection}},
	}
}

// outcome is a result, with its JSON read.
type outcome struct {
	model.Result
	t      testing.TB
	fields object
}

func (r *rig) perform(ctx context.Context, task *model.Task) outcome {
	o := outcome{Result: r.executor.Execute(ctx, task, nil), t: r.TB}
	check(json.Unmarshal([]byte(*o.Outputs.Result), &o.fields))
	return o
}

// start performs a task in the background, and returns once it has printed.
func (r *rig) start(ctx context.Context, task *model.Task) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- r.perform(ctx, task) }()
	select {
	case <-r.printed:
	case o := <-done:
		r.Fatalf("the task ended at once: %+v", o.Verdict)
	}
	return done
}

func (r *rig) run(name string, args object, files ...model.ModuleFile) outcome {
	return r.perform(r.Context(), r.task(name, args, files...))
}

// converges checks that a task changes something, but only once.
func (r *rig) converges(name string, args object, files ...model.ModuleFile) outcome {
	r.Helper()
	first := r.run(name, args, files...).ok(object{"changed": true})
	r.run(name, args, files...).ok(object{"changed": false})
	return first
}

func (o outcome) ok(want object) outcome {
	o.t.Helper()
	if o.Phase != model.Succeeded || o.fields["failed"] != false {
		o.t.Fatalf("got %+v, want success", o.Verdict)
	}
	return o.has(want)
}

func (o outcome) ends(phase model.Phase, reason model.Reason, message string) outcome {
	o.t.Helper()
	if o.Phase != phase || o.Reason != reason || !strings.Contains(o.Message, message) {
		o.t.Fatalf("got %+v, want %s, %s and %q", o.Verdict, phase, reason, message)
	}
	return o
}

func (o outcome) fails(message string) outcome {
	o.t.Helper()
	return o.ends(model.Failed, model.ReasonModuleFailed, message).has(object{"failed": true})
}

func (o outcome) unreachable(message string) {
	o.t.Helper()
	o.ends(model.Error, model.ReasonUnreachable, message).has(object{"unreachable": true, "changed": false})
}

// has compares fields, whose names may have dots.
func (o outcome) has(want object) outcome {
	o.t.Helper()
	for name, value := range want {
		check(json.Unmarshal(must(json.Marshal(value)), &value))
		if diff := cmp.Diff(value, o.get(name)); diff != "" {
			o.t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	return o
}

func (o outcome) get(name string) (value any) {
	value = o.fields
	for step := range strings.SplitSeq(name, ".") {
		within, _ := value.(object)
		value = within[step]
	}
	return value
}

func (r *rig) path(names ...string) string { return r.dir + "/" + strings.Join(names, "/") }

func (r *rig) put(name, text string, mode os.FileMode) string {
	check(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	check(os.WriteFile(r.path(name), []byte(text), mode))
	check(os.Chmod(r.path(name), mode))
	return r.path(name)
}

// holds checks a file's mode as ls shows it, and its content or a link's target.
func (r *rig) holds(name, mode, text string) {
	r.Helper()
	info, err := os.Lstat(r.path(name))
	if err != nil {
		r.Fatal(err)
	}
	content, _ := os.ReadFile(r.path(name))
	if target, err := os.Readlink(r.path(name)); err == nil {
		content = []byte(target)
	}
	if got := fmt.Sprint(info.Mode()); mode != "" && got != mode || string(content) != text {
		r.Errorf("%q is %s %.80q, want %s %.80q", name, got, content, mode, text)
	}
}

func (r *rig) lacks(pattern string) {
	r.Helper()
	if found := must(filepath.Glob(r.path(pattern))); len(found) > 0 {
		r.Errorf("%q should not exist", found)
	}
}

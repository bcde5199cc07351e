package pod

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// sharing gives containers one volume, at v.
func (r *rig) sharing(containers ...model.Container) *model.Task {
	for i := range containers {
		containers[i].Mounts = []model.Mount{{Volume: "v", Path: "v"}}
	}
	task := r.task(containers...)
	task.Action.Pod.Volumes = []model.Volume{{Name: "v", Kind: model.VolumeOfStep}}
	return task
}

func phases(result model.Result) string {
	var all []string
	for _, c := range result.Containers {
		all = append(all, c.Name+":"+string(c.Phase))
	}
	return strings.Join(all, " ")
}

func TestASetRunsInOrderAndRetries(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		task := r.sharing(
			named("main", shell(`echo main >> v/trace; cat v/trace; [ $(wc -l < v/trace) = 3 ]`), "a"),
			named("a", shell(`echo a >> v/trace; echo noise`)))
		task.Action.Pod.SetRetries, task.Action.Pod.SetRetryDelay = "1", "1ms"
		result := r.run(task)
		r.expect(result, model.Succeeded, model.ReasonCompleted, "")
		equal(t, "result", *result.Outputs.Result, "a\nmain\nmain")
		equal(t, "members", phases(result), "main:Succeeded a:Succeeded")
		equal(t, "exit code", exitCode(result), 0)
		equal(t, "first chunk", result.Log.Chunks[0], model.Chunk{Container: "a", Text: "noise\n"})
	})
}

func TestASetThatFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, RuntimeHost)
	task := r.task(named("b", shell("echo b"), "a"), named("a", shell("echo a; exit 2")), named("c", shell("true")))
	task.Action.Pod.SetRetries = "2"
	result := r.run(task)
	r.expect(result, model.Failed, model.ReasonExitCode, "container a: exit code 2")
	equal(t, "members", phases(result), "b:Error a:Failed c:Succeeded")
	equal(t, "log", r.printed(result), "a\na\na\n")
	equal(t, "exit code without a main", exitCode(result), -1)

	task.Action.Pod.SetRetries = "many"
	r.expect(r.run(task), model.Error, model.ReasonCannotStart, "whole number")

	result = r.run(r.task(named("a", shell(""), "b"), named("b", shell(""), "a")))
	r.expect(result, model.Error, model.ReasonCannotStart, "cycle")
	equal(t, "members", phases(result), "a:Error b:Error")
}

func TestInitContainersAndSidecars(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		task := r.sharing(shell("cat v/pipe"), named("init", shell("mkfifo v/pipe")), named("side", shell("echo hello > v/pipe; exec sleep 300")))
		all := task.Action.Pod.Containers
		task.Action.Pod = &model.Pod{Containers: all[:1], Init: all[1:2], Sidecars: all[2:], Volumes: task.Action.Pod.Volumes}
		equal(t, "result", r.output(task), "hello")

		task = r.task(shell("echo ran"))
		task.Action.Pod.Sidecars = r.in(named("side", model.Container{Command: []string{"no-such-program"}}))
		r.expect(r.run(task), model.Failed, model.ReasonCannotStart, "container side")

		task.Action.Pod.Init = r.in(named("init", shell("exit 4")))
		result := r.run(task)
		r.expect(result, model.Failed, model.ReasonExitCode, "container init: exit code 4")
		equal(t, "log", r.printed(result), "")
	}, RuntimeHost, RuntimeSandbox)
}

// awaitDaemon starts a daemon, and returns once it is ready.
func (r *rig) awaitDaemon(task *model.Task, probe *model.Probe) (stop func() model.Result) {
	r.Helper()
	task.Action.Pod.Daemon, task.Action.Pod.Containers[0].Readiness = true, probe
	ready := make(chan string, 1)
	stop = r.start(task, func(ip string) { ready <- ip })
	select {
	case ip := <-ready:
		equal(r, "address", ip, "127.0.0.1")
	case <-time.After(time.Minute):
		result := stop()
		r.Fatalf("never ready: %+v %s", result.Verdict, r.printed(result))
	}
	return stop
}

func TestADaemonWithACommandProbe(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		task := r.task(mounting(shell(`trap exit TERM; touch up; sleep 300 & wait`), model.Mount{Volume: "v", Path: "v"}))
		task.Action.Pod.Volumes = []model.Volume{{Name: "v", Kind: model.VolumeOfRun}}
		probe := shell(`[ -e up ] && echo >> v/probes && [ $(wc -l < v/probes) -ge 2 ]`)
		stop := r.awaitDaemon(task, &model.Probe{Command: probe.Command, TimeoutSeconds: 30})
		probes, err := os.ReadFile(r.config.WorkDir + "/" + testRun + "/volumes/v/probes")
		must(t, err)
		equal(t, "probes", len(probes), 2)
		r.expect(stop(), model.Failed, model.ReasonStopped, "")
	})
}

func TestADaemonWithANetworkProbe(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	var server *httptest.Server
	port := freePort(t)
	health := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/health" || request.Header.Get("X-Probe") != password || asked.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	listening := make(chan struct{}, 1)
	r := newRig(t, RuntimeHost, func(c *Config) { // The server stands in for the daemon's, so it starts when that prints.
		c.Follow = func(*model.Task, model.Chunk) {
			listener, err := net.Listen("tcp", "127.0.0.1:"+port)
			must(t, err)
			quiet := log.New(io.Discard, "", 0) // a TCP probe makes no handshake
			server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: health, ErrorLog: quiet}}
			server.StartTLS()
			listening <- struct{}{}
		}
	})
	web := &model.Probe{Scheme: "HTTPS", Port: port, Path: "health", Headers: []model.Header{{Name: "X-Probe", Secret: &model.KeyRef{Name: "db", Key: "password"}}}, TimeoutSeconds: 30}
	for _, probe := range []*model.Probe{web, {Port: port}, nil} {
		stop := r.awaitDaemon(r.task(shell("echo up; sleep 300")), probe)
		<-listening
		equal(t, "requests", asked.Load(), 3)
		stop()
		server.Close()
	}

	task := r.task(shell("exit 1"))
	task.Action.Pod.Daemon, task.Action.Pod.Containers[0].Readiness = true, &model.Probe{Command: []string{"false"}}
	r.expect(r.Execute(t.Context(), task, func(string) { t.Error("a daemon that failed is ready") }), model.Failed, model.ReasonExitCode, "")

	task.Action.Pod.Containers[0].Readiness = &model.Probe{Port: "web"}
	r.expect(r.run(task), model.Error, model.ReasonCannotStart, "give a number")
}

func TestAContainerReachesADaemon(t *testing.T) {
	t.Parallel()
	r := newRig(t, RuntimeDocker)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	stop := r.awaitDaemon(r.task(shell("trap exit TERM; httpd -f -h /srv -p "+address+" & wait")), &model.Probe{Scheme: "HTTP", Port: port, Path: "/file"})
	defer stop()
	equal(t, "result", r.output(r.task(shell("wget -Y off -qO- http://"+address+"/file"))), "shipped")
}

func freePort(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	return fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
}

func TestADaemonIsNotTakenForAnotherOnItsPort(t *testing.T) {
	t.Parallel()
	r, port := newRig(t, RuntimeHost, func(c *Config) { c.Grace = time.Millisecond }), freePort(t)
	refused := func() {
		t.Helper()
		task := r.task(shell("true"))
		task.Action.Pod.Daemon, task.Action.Pod.Containers[0].Readiness = true, &model.Probe{Port: port}
		r.expect(r.Execute(t.Context(), task, func(string) { t.Error("it is ready") }), model.Error, model.ReasonCannotStart, "the port "+port)
	}
	other, err := net.Listen("tcp", "127.0.0.1:"+port)
	must(t, err)
	refused()
	must(t, other.Close())

	first := r.task(shell("sleep 300"))
	first.Action.Pod.Containers[0].Ports = []string{port}
	stop := r.awaitDaemon(first, nil)
	refused() // though the first does not listen yet
	stop()
	r.awaitDaemon(first, nil)()
}

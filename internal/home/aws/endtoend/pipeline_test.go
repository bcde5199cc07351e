//go:build aws

package endtoend

import (
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// targets are the scripts of the repository that the pipeline builds. Each waits for the other, so they must run together.
var targets = map[string]string{
	"build": `touch ../building; until [ -e ../testing ]; do sleep 0.1; done
		echo "built for $MODE" >../out/build`,
	"test": `touch ../testing; until [ -e ../building ]; do sleep 0.1; done
		[ ! -e /rows ]; until wget -qO ../out/test "http://$DATABASE/count"; do sleep 0.1; done`,
}

// runsPipeline runs the example in both homes.
func runsPipeline(t *testing.T, aws *place, tasks *ecs) {
	r, busybox, path := aws.rig, imagetest.Busybox(t), []string{"PATH=/bin"}
	builder := push(t, r.private, "builder:1", image.Config{Entrypoint: []string{"sh", "-eu"}, Cmd: []string{"help"}, Env: path}, busybox)
	push(t, r.private, "database:1", image.Config{Cmd: []string{"sh", "-c", "exec httpd -f -h /rows -p 127.0.0.1:$PORT"}, Env: path},
		busybox, imagetest.Layer{{Path: "rows/count", Content: "3 rows\n"}})
	data, err := os.ReadFile("../../../../examples/ci/pipeline.yaml")
	check(t, err)
	submission := runs.Submission{File: model.File{Name: "pipeline.yaml", Data: data}, Name: "pipeline"}
	parameters := []string{"repo=" + serveRepository(t), "registry=" + r.private.Host, "port=" + freePort(t)}

	compareHomes(t, r, func(t *testing.T, p *place) *execution {
		submission := submission
		if !p.onAWS() {
			submission.Host.Runtime = "builtin"
		}
		return p.start(t, submission, parameters...).end(model.Succeeded, "built for release\n3 rows")
	})
	if count := r.private.Requests("GET /v2/builder/manifests/1"); count != 2 {
		t.Errorf("two runs resolved the tag %d times", count)
	}
	newTerminal(t, r).stile(0, "get pipeline -o json", builder)
	for _, k := range tasks.tasksOf(aws.follow(t, "pipeline")) {
		if k.Overrides.TaskRoleArn != accountRoleARN {
			t.Errorf("a task acted as %s, not as its service account", k.Overrides.TaskRoleArn)
		}
	}
}

// serveRepository returns the URL of one that has the targets.
func serveRepository(t *testing.T) string {
	git, dir := testenv.Tool(t, "git"), t.TempDir()
	for name, script := range targets {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o644))
	}
	const commit = `git init -qb main && git add . && git -c user.name=t -c user.email=t@example.com commit -qm "Add the targets"`
	create := exec.CommandContext(t.Context(), "sh", "-c", commit)
	create.Dir = dir
	check(t, create.Run())

	server := httptest.NewServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

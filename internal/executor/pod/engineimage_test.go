package pod

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
)

func TestAnEngineFollowsLatest(t *testing.T) {
	t.Parallel()
	r, registry := newRig(t, RuntimeDocker), imagetest.Start(t, "")
	push := func(version string) {
		r.image, _ = registry.Push(t, "latest", busybox(t, image.Config{Env: []string{"PATH=/bin", "VERSION=" + version}}))
	}
	version := func(policy string) string {
		task := r.task(shell("echo ${VERSION:-mine}"))
		task.Action.Pod.Containers[0].Pull = policy
		return r.output(task)
	}
	push("one")
	equal(t, "at first", version(""), "one")
	push("two")
	equal(t, "with IfNotPresent", version("IfNotPresent"), "one")
	equal(t, "with no policy", version(""), "two")

	_, err := r.engines.engine.ask(t.Context(), "tag", testImage, strings.TrimSuffix(r.image, ":latest"))
	must(t, err)
	equal(t, "one that was built here", version(""), "mine")
}

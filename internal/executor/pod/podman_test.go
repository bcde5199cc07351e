package pod

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// podmanWrapper is found as docker, so that no engine of the developer's is touched.
// It has storage of its own, and the flags that a restricted Linux guest needs.
const podmanWrapper = `#!/bin/sh
printf '%%s\n' "$*" >> '%[2]s/commands'
[ "$1" = run ] && shift && set -- run --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 "$@" &&
	case "$*" in *"--network host"*) ;; *) shift; set -- run --network none "$@" ;; esac
exec '%[1]s' --root '%[2]s/root' --runroot '%[2]s/run' --tmpdir '%[2]s/tmp' --events-backend none \
	--runtime runc --storage-driver vfs --cgroup-manager cgroupfs "$@"
`

// podmanDir holds the wrapper and its storage.
var podmanDir string

func TestMain(m *testing.M) {
	if role := os.Getenv(victimVariable); role != "" {
		beVictim(role)
	}
	os.Exit(withPodmanWrapper(m))
}

func withPodmanWrapper(m *testing.M) int {
	var err error
	if podmanDir, err = os.MkdirTemp("", "podman"); err != nil {
		panic(err)
	}
	defer func() { _ = removeTree(podmanDir) }()
	podman, _ := exec.LookPath("podman")
	if err := errors.Join(
		writeFile(podmanDir+"/bin/docker", fmt.Sprintf(podmanWrapper, podman, podmanDir), 0o755),
		os.Setenv("PATH", podmanDir+"/bin:"+os.Getenv("PATH")),
	); err != nil {
		panic(err)
	}
	return m.Run()
}

var importImage = sync.OnceValue(func() error {
	const script = `set -e
mkdir -p tree/bin tree/tmp tree/srv; cp "$(command -v busybox)" tree/bin/; echo shipped > tree/srv/file
for tool in $(busybox --list); do [ -e "tree/bin/$tool" ] || ln -s busybox "tree/bin/$tool"; done
tar -C tree -cf image.tar .
docker import --change 'ENTRYPOINT ["/bin/echo","entry"]' --change ENV=PATH=/bin image.tar "$1"
docker run --rm "$1"`
	command := exec.Command("sh", "-c", script, "sh", testImage)
	command.Dir = podmanDir
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func needPodman(t testing.TB) {
	t.Helper()
	for _, tool := range []string{"podman", "runc", "busybox"} {
		testenv.Tool(t, tool)
	}
	if err := importImage(); err != nil {
		testenv.Missing(t, "this test needs podman to run an image made of busybox-static: %v", err)
	}
}

// containersWith lists the ids of the containers, in any state, that have a label.
func containersWith(t testing.TB, label string) string {
	t.Helper()
	ids, err := engine{path: filepath.Join(podmanDir, "bin/docker")}.insist("ps", "--all", "--quiet", "--filter", "label="+label)
	must(t, err)
	return ids
}

package testenv

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// Module starts the import path of each of stile's packages.
const Module = "github.com/stile-workflows/stile/"

// Build compiles main packages for this machine into a folder, each under the
// name of its own. It shares the test's compiler flags, and so its cache.
func Build(dir string, packages ...string) error { return BuildWith("", dir, packages...) }

// BuildWith is Build with more flags for the linker.
func BuildWith(linkerFlags, dir string, packages ...string) error {
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w " + linkerFlags, "-o", dir + string(filepath.Separator)}, packages...)
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

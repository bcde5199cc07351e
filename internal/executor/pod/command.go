package pod

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stile-workflows/stile/engine/model"
)

// scriptPath is where a container with a root of its own finds its script.
const scriptPath = "/.stile/script"

// checkValues names the value that no process could be given.
func (l *launch) checkValues() error {
	for i, arg := range slices.Concat(l.command, l.args) {
		if !passable(arg) {
			return unpassable(fmt.Sprintf("word %d of the command and its args", i+1), arg)
		}
	}
	for _, variable := range l.env {
		if !passable(variable) {
			name, _, _ := strings.Cut(variable, "=")
			return unpassable("the variable "+name, variable)
		}
	}
	return nil
}

func passable(value string) bool {
	// Linux bounds each string, at 32 pages; macOS only their sum.
	fits := runtime.GOOS != "linux" || len(value) < 32*os.Getpagesize()
	return fits && !strings.Contains(value, "\x00")
}

func unpassable(what, value string) error {
	if strings.Contains(value, "\x00") {
		return fmt.Errorf("%s holds a NUL byte, which no process can be given; pass it as an artifact, or encode it with base64", what)
	}
	return tooLarge(fmt.Sprintf("%s, at %d bytes, is", what, len(value)))
}

func tooLarge(subject string) outcome {
	return verdict(model.Error, model.ReasonLimitExceeded,
		"%s too large to give to a process; pass large values as an input artifact (raw: {data: ...}), or use them in a script's source", subject)
}

// argvWithoutImage returns the whole command where no image supplies an entry
// point. script is the path at which the container finds its Source.
func (l *launch) argvWithoutImage(entrypoints map[string]string, script string) ([]string, error) {
	command := l.command
	if len(command) == 0 {
		if l.Image == "" {
			return nil, errors.New("there is neither an image nor a command; add a command, such as [sh]")
		}
		var err error
		if command, err = shellquote.Split(entrypoints[l.Image]); err != nil {
			return nil, fmt.Errorf("the --entrypoint for %s: %w", l.Image, err)
		}
		if len(command) == 0 {
			return nil, fmt.Errorf("there is no command, and this runtime does not read the entry point of the image %[1]s; "+
				"add a command, pass --entrypoint %[1]s=COMMAND, or use the image with --runtime builtin", l.Image)
		}
	}
	return slices.Concat(command, l.argsWith(script)), nil
}

func (l *launch) argsWith(script string) []string {
	if l.Source == "" {
		return l.args
	}
	return append(slices.Clip(l.args), script)
}

// writeScript puts the container's Source, if it has one, where place says.
func (l *launch) writeScript(place func(path string) (string, error)) error {
	if l.Source == "" {
		return nil
	}
	onHost, err := place(scriptPath)
	if err != nil {
		return err
	}
	return writeFile(onHost, l.Source, 0o755)
}

// absolute reads name from the folder dir.
func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

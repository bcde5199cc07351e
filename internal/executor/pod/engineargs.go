package pod

import (
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

func (b *engineBox) runArgs(name string, byName environment) []string {
	args := []string{
		"run", "--name", name, "--stop-timeout", "0", "--env-file", "/dev/stdin",
		"--label", b.executor.engines.label, "--label", runLabel + "=" + string(b.task.Run),
	}
	for _, variable := range byName {
		name, _, _ := strings.Cut(variable, "=")
		args = append(args, "--env", name)
	}
	// A pod's containers meet at localhost, and so do a daemon and its clients.
	if b.pod.HostNetwork || b.pod.Daemon || len(b.members)+len(b.sidecars) > 1 || b.executor.countDaemons(b.task.Run, 0) > 0 {
		args = append(args, "--network", "host")
	}
	if b.pod.Arch != "" {
		args = append(args, "--platform", "linux/"+b.pod.Arch)
	}
	if b.launch.WorkingDir != "" {
		args = append(args, "--workdir", b.dir)
	}
	args = slices.Concat(args, b.mountArgs(), b.securityArgs())
	rest := b.launch.argsWith(scriptPath)
	if command := b.launch.command; len(command) > 0 {
		args = append(args, "--entrypoint", command[0])
		rest = slices.Concat(command[1:], rest)
	}
	return slices.Concat(args, []string{"--", b.image.EngineID}, rest)
}

func (b *engineBox) mountArgs() (args []string) {
	for _, m := range b.mounts() {
		if _, err := os.Lstat(m.Source); err != nil {
			continue // an optional input that is absent
		}
		fields := []string{"type=bind", "source=" + m.Source, "target=" + m.Target}
		if m.ReadOnly {
			fields = append(fields, "readonly")
		}
		args = append(args, "--mount", csvLine(fields...))
	}
	return args
}

// csvLine quotes as --mount reads, so that no comma in a path adds an option.
func csvLine(fields ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields})
	return strings.TrimSuffix(line.String(), "\n")
}

var (
	engineVariableName = regexp.MustCompile(`^[-._a-zA-Z0-9]+$`)
	steersEngine       = regexp.MustCompile(`(?i)^(_?(DOCKER|PODMAN|CONTAINERS?|STORAGE|REGISTRY|XDG|LD|DYLD)_.*|.*_PROXY|PATH|HOME|TMPDIR|BASH_ENV|ENV)$`)
)

// splitEnvironment keeps values off the engine's command line. Most go in an env
// file. What cannot be one of its lines is passed by name, from the client's own environment.
func splitEnvironment(env environment) (envFile string, byName environment, err error) {
	const maxLineBytes = 60 << 10
	var lines strings.Builder
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		switch {
		case !engineVariableName.MatchString(name):
			return "", nil, fmt.Errorf("a container's variable cannot be named %q; use letters, digits, '_', '-' and '.'", name)
		case len(variable) < maxLineBytes && utf8.ValidString(variable) && !strings.ContainsAny(variable, "\r\n"):
			lines.WriteString(variable + "\n")
		case steersEngine.MatchString(name):
			return "", nil, fmt.Errorf("the variable %s must be one line of text, since its name means something to the container engine; rename it", name)
		default:
			byName = append(byName, variable)
		}
	}
	return lines.String(), byName, nil
}

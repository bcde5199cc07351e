package kubectl

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// pathFlags are kubectl's that take a file or a folder. KUBECONFIG is for a command that starts with env.
var pathFlags = []string{
	"--kubeconfig", "--cache-dir", "--certificate-authority", "--client-certificate", "--client-key", "--kuberc", "KUBECONFIG",
}

// ReadCommand splits words as a shell does. Relative paths become absolute, since steps run in folders of their own.
func ReadCommand(text string) ([]string, error) {
	words, err := shellquote.Split(text)
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case joined && slices.Contains(pathFlags, name):
			words[i] = name + "=" + AbsolutePaths(value)
		case i > 0 && slices.Contains(pathFlags, words[i-1]), i == 0 && strings.Contains(word, "/"),
			strings.HasPrefix(word, "./"), strings.HasPrefix(word, "../"):
			words[i] = AbsolutePaths(word)
		}
	}
	return words, err
}

// AbsolutePaths makes each path of a list such as $KUBECONFIG absolute. One that starts with ~ is left to kubectl's host.
func AbsolutePaths(list string) string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && path != "" && path[0] != '~' {
			paths[i] = absolute
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

package secret

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// VariablePrefix starts the name of every environment variable that holds a secret.
const VariablePrefix = "STILE_SECRET_"

// separator ends the secret's name in a variable's. One underscore will do where that leaves no doubt.
const separator = "__"

type local struct {
	variables map[string]string
	dir       string
}

// Local reads the variable STILE_SECRET_<NAME>__<KEY> of environ, else the file dir/NAME/KEY.
func Local(environ []string, dir string) Source {
	variables := map[string]string{}
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok && strings.HasPrefix(name, VariablePrefix) {
			variables[name] = value
		}
	}
	return &local{variables: variables, dir: dir}
}

func (l *local) Get(_ context.Context, name, key string) (string, error) {
	if err := errors.Join(checkName(name), checkName(key)); err != nil {
		return "", err
	}
	for _, variable := range variables(name, key) {
		if value, ok := l.variables[variable]; ok {
			return value, nil
		}
	}
	if l.dir == "" {
		return "", l.missing(name, key)
	}
	value, err := os.ReadFile(filepath.Join(l.dir, name, key))
	if absent(err) {
		return "", l.missing(name, key)
	}
	if err != nil {
		return "", fmt.Errorf("read the secret %q: %w", name, err)
	}
	return string(value), nil
}

func (l *local) All(ctx context.Context, name string) (map[string]string, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	keys, err := l.files(name)
	if err != nil {
		return nil, fmt.Errorf("read the secret %q: %w", name, err)
	}
	more, err := l.keysInVariables(name, keys)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, key := range append(keys, more...) {
		if values[key], err = l.Get(ctx, name, key); err != nil {
			return nil, err
		}
	}
	if len(values) == 0 {
		return nil, l.missing(name, "KEY")
	}
	return values, nil
}

// keysInVariables lists those of a secret's keys that have no file. A variable's name has lost
// the key's spelling, which a file restores. It refuses a variable that may be another secret's.
func (l *local) keysInVariables(name string, files []string) (keys []string, err error) {
	prefix := VariablePrefix + shout(name)
	for _, variable := range slices.Sorted(maps.Keys(l.variables)) {
		key, marked := strings.CutPrefix(variable, prefix+separator)
		if !marked {
			key = strings.TrimPrefix(variable, prefix+"_")
		}
		hasFile := slices.ContainsFunc(files, func(file string) bool { return shout(file) == key })
		if key == "" || hasFile || !slices.Contains(variables(name, key), variable) {
			continue
		}
		if last := strings.LastIndexByte(key, '_'); !marked && last >= 0 {
			return nil, fmt.Errorf("the variable %s may belong to the secret %q or to another; "+
				"put two underscores after the name of its secret, as in %s or %s",
				variable, name, prefix+separator+key, prefix+"_"+key[:last]+separator+key[last+1:])
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// files lists the keys that a secret has in its folder.
func (l *local) files(name string) ([]string, error) {
	if l.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Join(l.dir, name))
	if absent(err) {
		return nil, nil
	}
	var keys []string
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(l.dir, name, entry.Name())); err == nil && info.Mode().IsRegular() {
			keys = append(keys, entry.Name())
		}
	}
	return keys, err
}

func (l *local) missing(name, key string) error {
	var remedies []string
	if names := variables(name, key); len(names) > 0 {
		remedies = append(remedies, "set the variable "+names[0])
	}
	if l.dir != "" {
		remedies = append(remedies, "put the value in the file "+filepath.Join(l.dir, name, key))
	}
	return fmt.Errorf("%w: %s", ErrNotFound, strings.Join(remedies, ", or "))
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// checkName accepts only one element of a path, so that no name leaves the folder.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\\\x00") {
		return fmt.Errorf("%q cannot name a secret or its key: use letters, digits, '-', '_' and '.'", name)
	}
	return nil
}

// variables lists those that may hold a key, in order of precedence. A variable's first
// separator ends the name of its secret, so a name that would hold one has no variables.
func variables(name, key string) []string {
	name, key = shout(name), shout(key)
	if strings.Contains(name+"_", separator) {
		return nil
	}
	names := []string{VariablePrefix + name + separator + key}
	if !strings.Contains("_"+key, separator) {
		names = append(names, VariablePrefix+name+"_"+key)
	}
	return names
}

// shout spells a name as part of a variable's.
func shout(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

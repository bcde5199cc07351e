package cli

import (
	"os"
	"path/filepath"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/lang/packages"
	"github.com/stile-workflows/stile/engine/model"
)

// packageFile is the path itself, or for a folder, KUDO's operator.yaml or else package.yaml.
func packageFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path
	}
	if operator := filepath.Join(path, "operator.yaml"); isFile(operator) {
		return operator
	}
	return filepath.Join(path, "package.yaml")
}

// lintOperator checks a file that belongs to a KUDO package. Its operator.yaml answers for all of them.
func lintOperator(file model.File) (problems []model.Problem, belongs bool) {
	dir, name := filepath.Split(file.Name)
	isPart := name == "params.yaml"
	if filepath.Base(dir) == "templates" {
		dir, isPart = filepath.Join(dir, ".."), true
	}
	if isPart {
		operator, err := readFile(filepath.Join(dir, "operator.yaml"))
		return nil, err == nil && packages.IsOperator(operator)
	}
	if !packages.IsOperator(file) {
		return nil, false
	}
	_, problems = packages.Read(file, os.ReadFile, argo.Options{})
	return problems, true
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

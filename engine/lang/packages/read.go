// Package packages decides what happens to an instance: which plan a change
// runs and whether it is admitted, what program that plan is, and what a run
// that has ended leaves installed.
//
// It is not promised to other modules: use package engine.
package packages

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/lang/kudo"
	"github.com/stile-workflows/stile/engine/model"
)

// IsOperator reports whether a file is a KUDO package's operator.yaml.
func IsOperator(file model.File) bool {
	return path.Base(file.Name) == kudo.OperatorFile && document.ReadOne(file, &document.Report{}).Get("kind") == nil
}

// Read compiles a file with a Package, or a KUDO package's operator.yaml. The result is
// nil if any problem is an error. Only KUDO's other files are asked of read, by
// slash-separated paths that start as the file's name does. Of options, only the libraries count.
func Read(file model.File, read func(name string) ([]byte, error), options argo.Options) (pkg *model.Package, problems []model.Problem) {
	if IsOperator(file) {
		pkg, problems = kudo.Read(file, read)
	} else {
		pkg, problems = argo.CompilePackage(file, options)
	}
	if pkg != nil {
		seal(pkg)
	}
	return pkg, problems
}

// seal sets the digest, which neither comments nor layout affect.
func seal(pkg *model.Package) {
	if pkg.Operator != nil {
		for _, task := range pkg.Operator.Tasks {
			if task.Child != nil {
				seal(task.Child)
			}
		}
	}
	text, _ := json.Marshal(pkg) // cannot fail: it is plain data
	pkg.Digest = fmt.Sprintf("%.8x", sha256.Sum256(text))
}

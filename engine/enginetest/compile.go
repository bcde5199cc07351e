package enginetest

import (
	"testing"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
)

// Compile compiles the spec of a workflow named w, whose entry point is main.
// It adds the template "do", which obeys the orders in its inputs a and b.
func Compile(t testing.TB, spec string) *model.Program {
	t.Helper()
	return CompileFile(t, model.File{Name: "w.yaml", Data: []byte(`
apiVersion: stile/v1
kind: Workflow
metadata: {name: w}
spec:
  entrypoint: main
` + spec + `
  - name: do
    inputs: {parameters: [{name: a, default: ""}, {name: b, default: ""}]}
    container: {command: [do], args: ["{{inputs.parameters.a}}", "{{inputs.parameters.b}}"]}
`)})
}

// CompileFile compiles a file that must be valid.
func CompileFile(t testing.TB, file model.File) *model.Program {
	t.Helper()
	program, problems := argo.Compile(file, argo.Options{})
	if program == nil {
		t.Fatalf("%v\n%s", problems, file.Data)
	}
	return program
}

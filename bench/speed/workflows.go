package main

import (
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
)

// compile returns the workflow of a shape, with so many steps.
func compile(shape string, steps int) (*model.Program, error) {
	var body strings.Builder
	switch shape {
	case "chain":
		body.WriteString("    steps:\n")
		for i := range steps {
			fmt.Fprintf(&body, "    - [{name: s%d, template: step}]\n", i)
		}
	case "dag": // layers of 100, in which each task needs two of the layer before
		body.WriteString("    dag:\n      tasks:\n")
		for i := range steps {
			depends := ""
			if layer := i/100 - 1; layer >= 0 {
				depends = fmt.Sprintf(", depends: t%d && t%d", layer*100+i%100, layer*100+(i+1)%100)
			}
			fmt.Fprintf(&body, "      - {name: t%d, template: step%s}\n", i, depends)
		}
	case "host":
		fmt.Fprintf(&body, "    parallelism: %d\n", hostParallelism)
		fallthrough
	case "fanout":
		fmt.Fprintf(&body, "    steps: [[{name: each, template: step, withSequence: {count: %d}}]]\n", steps)
	default:
		return nil, fmt.Errorf("there is no shape %q", shape)
	}
	file := `
apiVersion: stile/v1
kind: Workflow
metadata: {generateName: bench-}
spec:
  entrypoint: main
  templates:
  - {name: step, container: {command: ["true"]}}
  - name: main
` + body.String()
	program, problems := argo.Compile(model.File{Name: shape, Data: []byte(file)}, argo.Options{})
	return program, runs.Refuse(problems)
}

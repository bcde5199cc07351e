// The runner function runs a step's script or container. In a managed Python
// runtime it is the exec wrapper, and serves in place of the interpreter that
// its arguments name.
package main

import (
	"github.com/stile-workflows/stile/internal/home/aws/function"
	"github.com/stile-workflows/stile/internal/home/aws/runner"
)

func main() { function.Serve(runner.Handle) }

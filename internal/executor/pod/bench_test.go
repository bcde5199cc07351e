package pod

import (
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// BenchmarkThousandSteps runs `true` a thousand times for each operation.
func BenchmarkThousandSteps(b *testing.B) {
	const steps, parallelism = 1000, 8
	b.Run("xargs", func(b *testing.B) {
		for b.Loop() {
			xargs := exec.Command(testenv.Tool(b, "xargs"), "-n", "1", "-P", strconv.Itoa(parallelism), "true")
			xargs.Stdin = strings.NewReader(strings.Repeat("x\n", steps))
			must(b, xargs.Run())
		}
	})
	for _, runtime := range []string{RuntimeHost, RuntimeSandbox} {
		b.Run(runtime, func(b *testing.B) {
			r := newRig(b, runtime)
			for b.Loop() {
				var workers sync.WaitGroup
				for range parallelism {
					workers.Go(func() {
						for range steps / parallelism {
							equal(b, "phase", r.run(r.task(model.Container{Command: []string{"true"}})).Phase, model.Succeeded)
						}
					})
				}
				workers.Wait()
			}
		})
	}
}

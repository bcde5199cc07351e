package pod

import (
	"fmt"
	"runtime"
)

// checkArch refuses a pod that is for another processor, unless an engine can emulate that for all its containers.
func (a *attempt) checkArch() error {
	arch := a.pod.Arch
	if arch == "" || arch == runtime.GOARCH || a.pod.Kube != nil {
		return nil
	}
	for _, c := range a.pod.All() {
		if c.Image == "" || a.task.Host.Runtime != RuntimeDocker {
			return fmt.Errorf("the step asks for the processor %q, and this machine's is %s; "+
				"run it on such a machine or with Docker, or remove kubernetes.io/arch from the file", arch, runtime.GOARCH)
		}
	}
	return nil
}

package laptop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/internal/executor/pod"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/view"
)

// Prepare implements service.Preparer. It chooses the runtime for steps with an image.
func (h *Home) Prepare(ctx context.Context, launch *service.Launch, receipt *view.Receipt) error {
	if err := checkCluster(launch); err != nil {
		return err
	}
	containers := withImages(launch.Program)
	if len(containers) == 0 {
		return nil
	}
	runtime, notice, err := pod.ChooseRuntime(ctx, launch.Host.Runtime)
	if err != nil {
		return service.Errorf(service.ErrRefused, "%v", err)
	}
	if launch.Host.Runtime = runtime; notice != "" {
		receipt.Notices = append(receipt.Notices, notice)
	}
	receipt.Warnings = append(receipt.Warnings, missingEntrypoints(containers, launch.Host)...)
	return nil
}

func withImages(program *model.Program) []model.Container {
	var containers []model.Container
	for _, template := range program.Templates {
		if template.Action != nil && template.Action.Pod != nil {
			containers = append(containers, imagesOf(template.Action.Pod)...)
		}
	}
	return containers
}

func imagesOf(p *model.Pod) []model.Container {
	return slices.DeleteFunc(p.All(), func(c model.Container) bool { return c.Image == "" })
}

// runtimeChooser gives the default runtime to a step with an image whose run
// has none: one that a schedule or a batch started, or that a retry gave an image.
type runtimeChooser struct {
	pods *pod.Executor

	mu      sync.Mutex
	runtime string
}

func (c *runtimeChooser) Execute(ctx context.Context, task *model.Task, ready func(ip string)) model.Result {
	if task.Host.Runtime != "" || len(imagesOf(task.Action.Pod)) == 0 {
		return c.pods.Execute(ctx, task, ready)
	}
	runtime, err := c.choose(context.WithoutCancel(ctx))
	if err != nil {
		return model.Result{Verdict: model.Verdict{Phase: model.Error, Reason: model.ReasonCannotStart, Message: err.Error()}}
	}
	placed := *task // which is the driver's
	placed.Host.Runtime = runtime
	return c.pods.Execute(ctx, &placed, ready)
}

func (c *runtimeChooser) choose(ctx context.Context) (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runtime == "" {
		c.runtime, _, err = pod.ChooseRuntime(ctx, "")
	}
	return c.runtime, err
}

// missingEntrypoints warns of the images whose steps will have nothing to run.
func missingEntrypoints(containers []model.Container, host model.Host) []model.Problem {
	if host.Runtime == pod.RuntimeDocker {
		return nil
	}
	images := map[string]bool{}
	for _, c := range containers {
		// An image with tags may turn out to be any of those that were given an entry point.
		mayBeGiven := strings.Contains(c.Image, "{{") && len(host.Entrypoints) > 0
		if len(c.Command) == 0 && host.Entrypoints[c.Image] == "" && !mayBeGiven {
			images[c.Image] = true
		}
	}
	var warnings []model.Problem
	for _, image := range slices.Sorted(maps.Keys(images)) {
		warnings = append(warnings, model.Problem{Warning: true, Message: fmt.Sprintf(
			"a container of the image %[1]s has no command, and the %[2]s runtime does not use images, so its step will fail; "+
				"add a command, pass --entrypoint %[1]s=COMMAND, or use --runtime docker", image, host.Runtime)})
	}
	return warnings
}

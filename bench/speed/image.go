package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/image/cache"
	"github.com/stile-workflows/stile/internal/executor/pod"
	"github.com/stile-workflows/stile/internal/testkit/imagetest"
)

// imageFiles is about as many as a full image of Python has.
const imageFiles = 30_000

// canRunImages reports whether this machine has bubblewrap, and a busybox to make an image of.
func canRunImages(ctx context.Context) bool {
	_, noSandbox := pod.ChooseRuntime(ctx, pod.RuntimeBuiltin)
	_, noBusybox := imagetest.BusyboxLayer()
	return noSandbox == nil && noBusybox == nil
}

// timeImage times runs of one step with an image, one after another, so that each looks
// its tag up in a registry on loopback. A run before them fills the cache.
func (b *bench) timeImage(ctx context.Context, runtime string, runs int) (time.Duration, error) {
	registry := imagetest.NewRegistry("")
	defer registry.Close()
	reference, err := pushLargeImage(registry)
	if err != nil {
		return 0, err
	}
	program, err := compile("chain", 1)
	if err != nil {
		return 0, err
	}
	for _, template := range program.Templates {
		if template.Action != nil {
			template.Action.Pod.Containers[0].Image = reference
		}
	}
	pods := pod.New(pod.Config{
		Blobs: b.runs.Blobs, WorkDir: "work", Images: cache.New("images", func(string) {}), Pins: image.NewPins(b.runs),
	})
	defer pods.Close()
	b.executor, b.host = pods, model.Host{Runtime: runtime}
	if err := b.run(ctx, program, 1); err != nil {
		return 0, err
	}
	return timed(func() (err error) {
		for i := 0; i < runs && err == nil; i++ {
			err = b.run(ctx, program, 1)
		}
		return err
	})
}

func pushLargeImage(registry *imagetest.Registry) (reference string, err error) {
	files, err := imagetest.BusyboxLayer()
	if err != nil {
		return "", err
	}
	for i := range imageFiles {
		files = append(files, imagetest.File{Path: fmt.Sprintf("usr/share/%d/%d", i/20, i), Content: "x"})
	}
	reference, _, err = registry.Put("large", imagetest.Image{Layers: []imagetest.Layer{files}})
	return reference, err
}

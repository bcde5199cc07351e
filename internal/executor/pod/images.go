package pod

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/image/cache"
)

// openImage returns the run's version of a container's image, from the cache.
func (a *attempt) openImage(ctx context.Context, l *launch) (*cache.Root, image.Config, error) {
	images := a.executor.config.Images
	if images == nil {
		return nil, image.Config{}, errors.New("there is no cache for images here")
	}
	keychain, err := a.keychain(ctx, authn.DefaultKeychain)
	if err != nil {
		return nil, image.Config{}, err
	}
	request := cache.Request{Client: image.Client{Keychain: keychain, Architecture: a.pod.Arch}, Reference: l.Image, Policy: l.Pull}
	pin, err := a.pin(ctx, l.Image, func() (image.Pin, error) {
		version, err := images.Resolve(ctx, request)
		return image.Pin{Image: version}, err
	})
	if err != nil {
		return nil, image.Config{}, err
	}
	root, err := images.Open(ctx, request, pin.Image)
	return root, pin.Config, err
}

// keychain has the pod's imagePullSecrets, which its containers never see.
func (a *attempt) keychain(ctx context.Context, fallback authn.Keychain) (authn.Keychain, error) {
	return image.WithSecrets(ctx, a.executor.config.Secrets, a.pod.PullSecrets, fallback)
}

func (a *attempt) pin(ctx context.Context, reference string, resolve func() (image.Pin, error)) (image.Pin, error) {
	pins := a.executor.config.Pins
	if pins == nil {
		return resolve()
	}
	if a.pod.Arch != "" && a.pod.Arch != runtime.GOARCH { // for which an engine has another image
		reference += " " + a.pod.Arch
	}
	return pins.Pin(ctx, a.task.Run, reference, resolve)
}

// noteUnused records that a container runs without its image, if it has one.
func (a *attempt) noteUnused(ctx context.Context, l *launch) error {
	runtime, pins := a.task.Host.Runtime, a.executor.config.Pins
	if l.Image == "" || pins == nil || UsesImages(runtime) {
		return nil
	}
	return pins.Unused(ctx, a.task.Run, l.Image, fmt.Sprintf("the %s runtime has this machine's programs", runtime))
}

func unavailable(reference string, cause error) error {
	return fmt.Errorf("the image %s cannot be pulled: %w; to run its steps with this machine's programs instead, pass --runtime sandbox",
		reference, cause)
}

func (e *Executor) notify(text string) {
	if e.config.Notify != nil {
		e.config.Notify(text)
	}
}

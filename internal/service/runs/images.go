package runs

import (
	"context"
	"errors"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// maxImages bounds Status.Images, which every page of a run carries.
const maxImages = 500

// addImages gives a run the images that its steps have come to so far. A follower is spared the reading until the end.
func (s *Service) addImages(ctx context.Context, run *view.Run, state *model.State, page NodePage) error {
	if page.Since > 0 && !run.Status.Phase.Terminal() || !hasImages(state.Submission.Program) {
		return nil
	}
	pins, err := image.NewPins(s.runs).Of(ctx, run.Metadata.UID, maxImages)
	if errors.Is(err, codec.ErrDamaged) { // which is no reason to hide the run
		return nil
	}
	for _, pin := range pins {
		run.Status.Images = append(run.Status.Images, view.Image{Image: pin.Reference, Digest: pin.Digest, NotUsed: pin.Unused})
	}
	return err
}

func hasImages(program *model.Program) bool {
	for _, template := range program.Templates {
		if template.Action == nil || template.Action.Pod == nil {
			continue
		}
		pod := template.Action.Pod // whose patch may bring an image
		if pod.Patch != nil || slices.ContainsFunc(pod.All(), func(c model.Container) bool { return c.Image != "" }) {
			return true
		}
	}
	return false
}

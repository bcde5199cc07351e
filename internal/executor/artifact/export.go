package artifact

import (
	"context"
	"os"
	"path/filepath"

	"github.com/stile-workflows/stile/engine/model"
)

// Export returns one nameless file that stands for an artifact in our blob store: the file as it
// was saved, or a gzipped tar of a folder.
func (m *Mover) Export(ctx context.Context, a model.Artifact) (*os.File, error) {
	dir, err := os.MkdirTemp(m.config.TempDir, "stile-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source := tree{hostPath: filepath.Join(dir, "artifact"), name: "artifact"}
	whole := model.Artifact{Name: a.Name, Location: a.Location, Archive: model.ArchiveNone}
	if err := m.Fetch(ctx, whole, nil, source.hostPath); err != nil {
		return nil, err
	}
	t := m.begin(nil)
	defer t.end()
	return t.open(ctx, source, model.ArchiveNone, nil)
}

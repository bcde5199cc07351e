package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/cli/screen"
	"github.com/stile-workflows/stile/internal/home/laptop"
)

func (a *app) imageCommand() *cobra.Command {
	return family("image", "Look after the images that stile has pulled to this machine", "  stile image prune", &cobra.Command{
		Use:     "prune",
		Aliases: []string{"clean"},
		Short:   "Empty the cache of images",
		Long: `Empty this machine's cache of images. Those that running steps use are left. The images of docker
and podman are not touched.`,
		Example: "  stile image prune",
		Args:    arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error { return a.pruneImages() },
	})
}

func (a *app) pruneImages() error {
	dir, err := laptop.DefaultDir()
	if err != nil {
		return err
	}
	done, err := laptop.Images(dir, a.err.Note).Clean()
	a.out.Print(fmt.Sprintf("removed %s, and freed %s", screen.Count(done.Removed, "image"), humanize.Bytes(uint64(done.Bytes))))
	if done.InUse > 0 {
		a.err.Note(fmt.Sprintf("running steps keep %s; prune again when they have ended", screen.Count(done.InUse, "image")))
	}
	return err
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/service/view"
)

// The values of --output.
const (
	formatJSON = "json"
	formatYAML = "yaml"
	formatName = "name"
	formatWide = "wide"
)

func outputFlag(command *cobra.Command, format *string, allowed ...string) {
	choiceFlag(command, format, "output", "o", "print the result in this format", allowed...)
}

// isDocument reports whether a format has all that is known, for programs to read.
func isDocument(format string) bool { return format == formatJSON || format == formatYAML }

// printDocument prints a document in a format for which isDocument holds.
func (a *app) printDocument(document any, format string) {
	if format == formatYAML {
		a.out.YAML(document)
	} else {
		a.out.JSON(document)
	}
}

// printRun prints a run in the format that --output asked for, if any.
func (a *app) printRun(run *view.Run, format string) {
	if isDocument(format) {
		a.printDocument(run, format)
	} else if format == formatName {
		a.out.Print(run.Metadata.Name)
	}
}

// printWhole is printRun for a run of which only the name is at hand.
func (a *app) printWhole(ctx context.Context, backend service.Interface, name, format string) (err error) {
	run := &view.Run{Metadata: view.Metadata{Name: name}}
	if isDocument(format) {
		if run, err = getWhole(ctx, backend, name); err != nil {
			return err
		}
	}
	a.printRun(run, format)
	return nil
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/model"
)

// strictness is the flag --strict. Workflows and templates are read through it.
type strictness bool

func (s *strictness) register(command *cobra.Command) {
	command.Flags().BoolVar((*bool)(s), "strict", true, "refuse unknown fields and repeated keys; with --strict=false they are warnings")
}

func (s strictness) readFile(path string) (model.File, error) {
	file, err := readFile(path)
	file.Lenient = !bool(s)
	return file, err
}

func (s strictness) readFiles(roots []string) ([]model.File, error) {
	files, err := readFiles(roots)
	for i := range files {
		files[i].Lenient = !bool(s)
	}
	return files, err
}

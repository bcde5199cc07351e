package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/cli/screen"
	"github.com/stile-workflows/stile/internal/service/runs"
)

// submissionFlags say how to run a file.
type submissionFlags struct {
	hostFlags
	parameters, templates, labels     []string
	parameterFile, name, generateName string
	strict                            strictness
	// err shows the warnings about a parameter file.
	err *screen.Screen
}

func (a *app) submissionFlags() submissionFlags { return submissionFlags{err: a.err} }

func (f *submissionFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.parameters, "parameter", "p", nil, "set a parameter of the workflow, as `NAME=VALUE`")
	flags.StringVarP(&f.parameterFile, "parameter-file", "f", "", "read parameters from a YAML or JSON `FILE`; -p overrides them")
	flags.StringVar(&f.name, "name", "", "give the run this `NAME`")
	flags.StringVar(&f.generateName, "generate-name", "", "name the run with this `PREFIX` and a random suffix")
	flags.StringSliceVarP(&f.labels, "labels", "l", nil, "add labels to the run, as `NAME=VALUE,...`")
	f.hostFlags.register(command, "start at this `TEMPLATE`; or, as IMAGE=COMMAND, give an image's entry point where the image is not used")
	templatesFlag(command, &f.templates)
	f.strict.register(command)
	command.MarkFlagsMutuallyExclusive("name", "generate-name")
}

func templatesFlag(command *cobra.Command, folders *[]string) {
	command.Flags().StringArrayVar(folders, "templates", nil, "offer the WorkflowTemplates and ConfigMaps in this `FOLDER`")
	_ = command.MarkFlagDirname("templates")
}

// read makes the submission of the file at a path, if there is one.
func (f *submissionFlags) read(path string) (s runs.Submission, err error) {
	if path == standardInput && f.parameterFile == standardInput {
		return s, refuse("standard input cannot hold both the workflow and its parameters")
	}
	s.Name, s.GenerateName = f.name, f.generateName
	if s.Labels, err = runs.ReadLabels("--labels", f.labels); err != nil {
		return s, err
	}
	if s.Host, s.Entrypoint, err = f.hostFlags.read(filepath.Dir(path)); err != nil {
		return s, err
	}
	if path != "" {
		if s.File, err = f.strict.readFile(path); err != nil {
			return s, err
		}
	}
	if s.Parameters, err = f.readParameters(s.File); err != nil {
		return s, err
	}
	s.Library, err = f.strict.readFiles(f.templates)
	return s, err
}

func (f *submissionFlags) readParameters(workflow model.File) ([]model.Parameter, error) {
	given, err := runs.ReadPairs("--parameter", f.parameters)
	if err != nil || f.parameterFile == "" {
		return given, err
	}
	file, err := readFile(f.parameterFile)
	if err != nil {
		return nil, err
	}
	parameters, problems := argo.ReadParameters(file, workflow)
	if err := runs.Refuse(problems); err != nil {
		return nil, err
	}
	f.err.Problems(problems)
	all := model.Values{Parameters: parameters}
	all.Merge(model.Values{Parameters: given})
	return all.Parameters, nil
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/engine/texts"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/home/aws/survey"
)

// stackChoice has the flags that say which stack lint judges files for.
type stackChoice struct {
	wanted bool
	cdk    string
}

func (c *stackChoice) register(command *cobra.Command) {
	command.Flags().BoolVar(&c.wanted, "aws", false, "also check that a stack on AWS would admit the files")
	command.Flags().StringVar(&c.cdk, "cdk", "", "with --aws, check against the properties in this cdk.json `FILE`, which may also be among the paths")
}

// survey returns the paths to lint, and nil without --aws.
func (c *stackChoice) survey(ctx context.Context, a *app, paths []string) ([]string, *survey.Survey, error) {
	if i := slices.IndexFunc(paths, func(path string) bool { return filepath.Base(path) == "cdk.json" }); i >= 0 && c.wanted && c.cdk == "" {
		c.cdk = paths[i]
		paths = slices.Delete(paths, i, i+1)
	}
	var settings *stack.Settings
	var err error
	switch {
	case len(paths) == 0:
		err = refuse("name the files to check as well as %s", c.cdk)
	case c.cdk != "":
		settings, err = readCDK(c.cdk)
	case !c.wanted:
		return paths, nil, nil
	default:
		settings, err = a.place().stackSettings(ctx)
	}
	return paths, survey.New(settings), err
}

func readCDK(path string) (*stack.Settings, error) {
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var cdk struct {
		Context struct {
			Stile *stack.Properties `json:"stile"`
		} `json:"context"`
	}
	text := texts.Decode(file.Data)
	line := func(offset int64) int { return 1 + strings.Count(text[:offset], "\n") }
	err = json.Unmarshal([]byte(text), &cdk)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, refuse("%s is not a cdk.json: line %d: %v; the CDK takes plain JSON, with no comments "+
			"and no comma after a last entry", path, line(fault.Offset), err)
	}
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, refuse("%s is not a cdk.json: line %d: %s cannot be a JSON %s", path, line(fault.Offset),
			cmp.Or(fault.Field, "the file"), fault.Value)
	}
	if err != nil {
		return nil, refuse("%s is not a cdk.json: %v", path, err)
	}
	if cdk.Context.Stile == nil {
		return nil, refuse(`%s has no properties of stile's; put them in "context", under "stile"`, path)
	}
	return cdk.Context.Stile.Settings(), nil
}

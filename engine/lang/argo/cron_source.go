package argo

import (
	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// CronWithParameters returns a schedule's file with the parameters that were given beside it
// written in, so that it runs by itself as the schedule does.
func CronWithParameters(source string, parameters []model.Parameter) (string, error) {
	if len(parameters) == 0 {
		return source, nil
	}
	text, err := document.Rewrite([]byte(source), func(root document.Draft) {
		if root.TextOf("kind") != syntax.KindCron {
			return
		}
		arguments := root.Map("spec").Map("workflowSpec").Map("arguments")
		for _, p := range parameters {
			written := arguments.Named("parameters", p.Name)
			written.Remove("valueFrom")
			written.Set("value", p.Value)
		}
	})
	return string(text), err
}

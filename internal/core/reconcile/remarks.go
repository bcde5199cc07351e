package reconcile

import (
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/internal/model"
)

// PassedOver tells what a user might expect a restart to run again, and it will not: the
// failures that stay, and the kept steps that a corrected definition changes. Call it before applying the restart.
func (r *Run) PassedOver(restart *model.Restart) (remarks []string) {
	var failed, changed []*node
	differs := map[templateUse]bool{}
	fit := r.fitting(r.program)
	if restart.Program != nil {
		fit = r.fitting(restart.Program)
	}
	for n := range r.keptSteps(restart) {
		use := templateUse{n.call, n.Template}
		if _, known := differs[use]; !known {
			differs[use] = r.isChanged(n, fit)
		}
		if n.Status.Phase.Unsuccessful() {
			failed = append(failed, n)
		} else if differs[use] {
			changed = append(changed, n)
		}
	}
	if len(failed) > 0 {
		remarks = append(remarks, r.remark("the run had gone on past the failure of %s, which stays", failed))
	}
	if len(changed) > 0 {
		remarks = append(remarks, r.remark("the file changes %s, which had finished, and stays as it ended", changed))
	}
	return remarks
}

func (r *Run) isChanged(n *node, fit fitting) bool {
	call, template := fit.counterpart(n)
	if call == nil || template == nil {
		return false
	}
	arguments := n.call != &r.program.Entry && jsonText(call.Arguments) != jsonText(n.call.Arguments)
	return arguments || jsonText(template.Action) != jsonText(r.template(n).Action)
}

func (r *Run) remark(format string, steps []*node) string {
	const mostShown = 3
	var names []string
	for _, n := range steps[:min(len(steps), mostShown)] {
		names = append(names, fmt.Sprintf("%.200s", model.ShortName(r.state.Submission.Name, r.state.NodeName(n.retried().ID))))
	}
	if more := len(steps) - mostShown; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf(format, strings.Join(names, ", ")) + "; --from runs a step again, with all that followed it"
}

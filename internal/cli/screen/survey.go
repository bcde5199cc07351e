package screen

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/stile-workflows/stile/internal/home/aws/survey"
)

// Survey shows what a stack would make of some files. given tells one that has its properties from one that is to get them.
func (s *Screen) Survey(summary *survey.Summary, given bool) {
	s.Print(fmt.Sprintf("%d of %s would run on AWS", summary.Admitted, Count(summary.Files, "file")))
	if len(summary.Blockers) > 0 {
		s.Print("\nBlockers, by files:")
	}
	for _, blocker := range summary.Blockers {
		s.Print(fmt.Sprintf("%5d  %s", blocker.Files, blocker.Cause))
	}
	if len(summary.ServiceAccounts) > 0 {
		s.Print("\nService accounts that get the default role, unless serviceAccounts has one for them:\n  " +
			strings.Join(summary.ServiceAccounts, ", "))
	}
	if reflect.ValueOf(summary.Properties).IsZero() {
		return
	}
	if given {
		s.Print("\nTo add to the stack's properties:")
	} else {
		s.Print("\nProperties to paste into cdk.json, as context.stile:")
	}
	s.JSON(summary.Properties)
}

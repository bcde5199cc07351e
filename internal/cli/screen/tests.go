package screen

import (
	"github.com/stile-workflows/stile/internal/dryrun/tester"
)

// TestReport shows how a file's cases went, with the reasons of those that failed.
func (s *Screen) TestReport(report tester.Report) {
	s.print(s.paint(bold, clean(report.File)))
	for _, result := range report.Results {
		line := "  " + s.paint(green, "✓") + " " + clean(result.Name)
		if len(result.Failures) > 0 {
			line = "  " + s.paint(red, "✗") + " " + clean(result.Name)
		} else if result.Elapsed > 0 {
			line += "  " + s.paint(faint, duration(result.Elapsed)+" on the virtual clock")
		}
		s.print(line)
		s.Problems(result.Failures)
	}
}

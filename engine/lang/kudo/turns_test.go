package kudo

import (
	"io"
	"strings"
	"testing"
	"text/template"
)

func TestATemplateCannotLoopWithoutEnd(t *testing.T) {
	filler := "{{if false}}" + strings.Repeat("{{1}}", 500) + "{{end}}"
	for source, ends := range map[string]bool{
		"{{range 1000}}" + filler + "{{end}}":                                             true,
		"{{with 1}}{{range 1000000}}{{range 1000000}}" + filler + "{{end}}{{end}}{{end}}": false,
	} {
		parsed := template.Must(template.New("t").Parse(source))
		boundTurns(parsed)
		if err := parsed.Execute(io.Discard, nil); (err == nil) != ends {
			t.Errorf("%.50s: got %v", source, err)
		}
	}
}

package module

import (
	"testing"

	"github.com/stile-workflows/stile/engine/lang/ansible/builtin"
)

func TestTheModulesAreThoseOfTheTable(t *testing.T) {
	for _, row := range builtin.Modules {
		if row.OnHost != "" && modules[row.OnHost] == nil {
			t.Errorf("nothing performs %s", row.Name)
		}
	}
	for name := range modules {
		if builtin.Named(name).OnHost != name {
			t.Errorf("%s has no row", name)
		}
	}
}

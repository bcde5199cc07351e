package enginetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/argo"
	"github.com/stile-workflows/stile/engine/lang/packages"
	"github.com/stile-workflows/stile/engine/model"
)

// RandomPlan returns the plan that deploys a random package, for Perform. Its
// items pass outputs on, and none fails, since what starts after a failure depends on timing.
func RandomPlan(t testing.TB, random *rand.Rand) *model.Program {
	t.Helper()
	g := &generator{Rand: random}
	var items []object
	for i := range 1 + g.IntN(8) {
		id, needs := "write id {{item.name}}", []string{}
		for earlier := range i {
			if g.chance(0.3) {
				needs = append(needs, fmt.Sprint("i", earlier))
				id += fmt.Sprintf("+{{items.i%d.outputs.parameters.id}}", earlier)
			}
		}
		apply := g.add(object{
			"container": object{"command": []string{"do"}, "args": []string{fmt.Sprintf("sleep %dms", 1+g.IntN(4000)), id}},
			"outputs":   object{"parameters": []object{{"name": "id", "valueFrom": object{"path": "id"}}}},
		})
		items = append(items, object{"name": fmt.Sprint("i", i), "apply": apply, "dependsOn": needs})
	}
	data, _ := json.Marshal(object{
		"apiVersion": "stile/v1", "kind": "Package", "metadata": object{"name": "random"},
		"spec": object{"version": "1.0.0", "items": items, "templates": g.templates},
	})
	pkg, problems := packages.Read(model.File{Name: "package.json", Data: data}, nil, argo.Options{})
	if pkg == nil {
		t.Fatalf("%v\n%s", problems, data)
	}
	instance := &model.Instance{Name: "random"}
	if _, err := packages.Decide(instance, model.InstanceChange{Package: pkg}, model.Moment{Now: 1, Job: "job"}); err != nil {
		t.Fatal(err)
	}
	return instance.Job.Program
}

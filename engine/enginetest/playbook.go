package enginetest

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stile-workflows/stile/engine/lang/ansible"
	"github.com/stile-workflows/stile/engine/model"
)

// RandomPlaybook returns a playbook for Perform, of batches, blocks, loops,
// retries, handlers and facts. Its Outcome does not depend on the order in which its tasks end.
func RandomPlaybook(t testing.TB, random *rand.Rand) *model.Program {
	t.Helper()
	g := &generator{Rand: random}
	play := object{
		"hosts": "all", "gather_facts": false, "connection": "local", "vars": object{"seen": "nothing"},
		"serial": g.pick("1", "2", "100%"), "tasks": g.playTasks(0), "handlers": []object{{"name": "restart", "command": "restart"}},
	}
	site, _ := json.Marshal([]object{play})
	files := fstest.MapFS{"site.json": {Data: site}, "hosts": {Data: fmt.Appendf(nil, "h[1:%d]\n", 1+g.IntN(4))}}
	program, problems := ansible.Compile(files, "site.json", ansible.Options{Inventories: []string{"hosts"}, Forks: 1 + g.IntN(4)})
	if program == nil {
		t.Fatalf("%v\n%s", problems, site)
	}
	return program
}

func (g *generator) playTasks(depth int) []object {
	tasks := make([]object, 1+g.IntN(3))
	for i := range tasks {
		task := object{"command": g.pick("work", "work", "work {{ seen }}", "fail-on-h2 {{ inventory_hostname }}")}
		switch kind := g.IntN(8); {
		case kind < 2 && depth < 2:
			task = object{"block": g.playTasks(depth + 1), g.pick("rescue", "always"): g.playTasks(depth + 1)}
		case kind == 2:
			task = object{"set_fact": object{"seen": "{{ last.stdout | default('none') }}"}}
		case kind == 3:
			task["loop"], task["notify"] = []int{1, 2}, "restart"
		case kind == 4:
			task["retries"], task["delay"] = 1, 3
		default:
			task["register"], task["ignore_errors"] = "last", g.chance(0.2)
		}
		if g.chance(0.2) {
			task["when"] = "inventory_hostname != 'h1'"
		}
		tasks[i] = task
	}
	return tasks
}

// performModule prints a hash of its arguments, and fails if they say so.
func performModule(task *model.Task) (model.Result, time.Duration) {
	args, hash := task.Action.Module.Args, fnv.New32a()
	_, _ = hash.Write([]byte(args))
	verdict, code := model.Verdict{Phase: model.Succeeded}, 0
	if strings.Contains(args, "fail-on-h2 h2") {
		verdict, code = model.Verdict{Phase: model.Failed, Reason: model.ReasonModuleFailed, Message: "it failed"}, 1
	}
	result := fmt.Sprintf(`{"changed": true, "failed": %t, "rc": %d, "stdout": "%x"}`, code != 0, code, hash.Sum32())
	return model.Result{Verdict: verdict, Outputs: model.Outputs{Result: &result}}, time.Duration(hash.Sum32()%3000) * time.Millisecond
}

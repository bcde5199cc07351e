package enginetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// Deterministic returns a workflow for Perform in which values flow through outputs, globals and
// memos, past failures, handlers and daemons, and depend neither on timing nor on the number of attempts.
func Deterministic(random *rand.Rand) model.File {
	g := &flow{generator{Rand: random}}
	spec := object{"entrypoint": g.group(0, "g")}
	if g.chance(0.3) {
		spec["onExit"] = g.leaf("")
	}
	if g.chance(0.3) {
		spec["parallelism"] = 1 + g.IntN(3)
	}
	return g.file(spec)
}

// flow makes templates that all have the output "out". Each is given the name of a global
// that it may write, or "": only calls that run one after another share one.
type flow struct{ generator }

func (g *flow) memoize(template object) {
	key := fmt.Sprintf("t%d-{{= sprig.sha1sum(inputs.parameters.v) }}", len(g.templates))
	template["memoize"] = object{"key": key, "cache": object{"configMap": object{"name": "cache"}}}
}

func (g *flow) leaf(global string) string {
	out := object{"name": "out", "valueFrom": object{"path": "/out", "default": "unwritten"}}
	if global != "" && g.chance(0.6) {
		out["globalName"] = global
	}
	template := object{"outputs": object{"parameters": []object{out}}}
	ending := ""
	switch {
	case g.chance(0.06):
		ending = "exit 1"
	case g.chance(0.15):
		template["retryStrategy"] = object{"limit": 1}
		ending = g.pick("", "exit {{= retries == '0' ? 1 : 0 }}")
	case g.chance(0.16):
		g.memoize(template)
	}
	write := fmt.Sprintf("write out %d<{{inputs.parameters.v}}>", len(g.templates))
	template["container"] = object{"command": []string{"do"}, "args": []string{fmt.Sprintf("sleep %dms", 1+g.IntN(3000)), write, ending}}
	return g.add(template)
}

func (g *flow) daemon() string {
	return g.add(object{"daemon": true, "container": object{"command": []string{"do"}}})
}

func (g *flow) group(depth int, global string) string {
	template := object{}
	retried, memoized := g.chance(0.15), depth > 0 && g.chance(0.1)
	if retried || memoized { // What such a group publishes depends on how often it runs.
		global = ""
	}
	var last string
	if g.chance(0.55) {
		template["steps"], last = g.steps(depth, global)
	} else {
		template["dag"], last = g.dag(depth)
	}
	template["outputs"] = object{"parameters": []object{{"name": "out", "valueFrom": object{"parameter": last, "default": "absent"}}}}
	if retried {
		template["retryStrategy"] = object{"limit": 1}
	}
	if memoized {
		g.memoize(template)
	}
	return g.add(template)
}

func (g *flow) steps(depth int, global string) (stages [][]object, last string) {
	readable := []string{"{{inputs.parameters.v}}"}
	if g.chance(0.15) {
		stages = append(stages, []object{{"name": "server", "template": g.daemon()}})
	}
	for s := range 1 + g.IntN(4) {
		stage := []object{g.call("steps", fmt.Sprintf("s%d-0", s), depth, readable, global)}
		for i := range g.IntN(2) {
			stage = append(stage, g.call("steps", fmt.Sprintf("s%d-%d", s, i+1), depth, readable, ""))
		}
		for _, call := range stage {
			last = outputOf("steps", call)
			readable = append(readable, last)
		}
		stages = append(stages, stage)
	}
	return stages, last
}

func (g *flow) dag(depth int) (dag object, last string) {
	var tasks []object
	if g.chance(0.15) {
		tasks = append(tasks, object{"name": "server", "template": g.daemon()})
	}
	for i := range 1 + g.IntN(5) {
		operands, readable := []string{}, []string{"{{inputs.parameters.v}}"}
		for _, earlier := range tasks {
			switch name := earlier["name"].(string); {
			case !g.chance(0.5):
			case name == "server":
				operands = append(operands, name)
			default:
				operands = append(operands, g.pick(name, name, name, "("+name+" || "+name+".Failed)", name+".Failed"))
				readable = append(readable, outputOf("tasks", earlier))
			}
		}
		task := g.call("tasks", fmt.Sprintf("k%d", i), depth, readable, "")
		if len(operands) > 0 {
			task["depends"] = strings.Join(operands, " && ")
			delete(task, "continueOn")
		}
		tasks, last = append(tasks, task), outputOf("tasks", task)
	}
	return object{"tasks": tasks}, last
}

func outputOf(root string, call object) string {
	return fmt.Sprintf("{{%s.%s.outputs.parameters.out}}", root, call["name"])
}

func (g *flow) call(root, name string, depth int, readable []string, global string) object {
	call, value := object{"name": name}, g.pick(readable...)
	if global != "" && g.chance(0.5) {
		value += "+{{workflow.outputs.parameters." + global + "}}"
	}
	if g.chance(0.25) {
		call["withSequence"], value, global = object{"count": 1 + g.IntN(3)}, value+"/{{item}}", ""
		if g.chance(0.4) {
			call["serial"] = 1
		}
	}
	if depth < 2 && g.chance(0.3) {
		call["template"] = g.group(depth+1, global)
	} else {
		call["template"] = g.leaf(global)
	}
	call["arguments"] = object{"parameters": []object{{"name": "v", "value": value}}}
	if g.chance(0.08) {
		call["when"] = "1 == 2"
	}
	if root == "steps" && g.chance(0.25) {
		call["continueOn"] = object{"failed": true}
	}
	for _, handler := range []string{"rescue", "always", "onExit"} {
		if g.chance(0.05) {
			call[handler] = g.leaf("")
		}
	}
	if g.chance(0.08) {
		expression := g.pick("true", fmt.Sprintf("%s['%s'].status == 'Failed'", root, name))
		call["hooks"] = object{"watch": object{"expression": expression, "template": g.leaf("")}}
	}
	return call
}

func (g *flow) file(spec object) model.File {
	// A global must be declared somewhere to be read.
	g.add(object{"suspend": object{}, "outputs": object{"parameters": []object{{"name": "out", "value": "", "globalName": "g"}}}})
	spec["templates"] = g.templates
	data, _ := json.Marshal(object{"apiVersion": "stile/v1", "kind": "Workflow", "metadata": object{"name": "flow"}, "spec": spec})
	return model.File{Name: "flow.json", Data: data}
}

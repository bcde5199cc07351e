package enginetest

import (
	"fmt"
	"math/rand/v2"

	"github.com/stile-workflows/stile/engine/model"
)

// Unruly is Random with all that makes an outcome depend on timing: timeouts,
// assertions, failFast, hooks, daemons, memos and approvals, and expressions that fail.
func Unruly(random *rand.Rand) model.File { return (&generator{Rand: random, unruly: true}).workflow() }

const brokenExpression = "asInt('x') > 0"

func (g *generator) upsets(p float64) bool { return g.unruly && g.chance(p) }

// upset sets each of some fields with a small chance. The pairs are of a name and a value.
func (g *generator) upset(part object, p float64, pairs ...any) {
	for i := 0; i < len(pairs); i += 2 {
		if g.upsets(p) {
			part[pairs[i].(string)] = pairs[i+1]
		}
	}
}

func (g *generator) upsetWorkflow(spec object) {
	if !g.unruly {
		return
	}
	g.upset(spec, 0.15,
		"activeDeadlineSeconds", 1+g.IntN(20),
		"synchronization", mutexes("whole"),
		"hooks", object{"late": object{"expression": "workflow.status != 'Running'", "template": g.leaf()}})
}

func (g *generator) upsetLeaf(template object) {
	if !g.unruly {
		return
	}
	if g.chance(0.08) {
		clear(template)
		template["suspend"] = object{}
	} else {
		g.upset(template, 0.1, "daemon", true)
	}
	g.upset(template, 0.08,
		"timeout", "2s",
		"idempotent", false,
		"memoize", g.memo(),
		"retryStrategy", object{"limit": 2, "until": g.pick("result == '<1>'", brokenExpression)})
}

func (g *generator) upsetGroup(template object) {
	if !g.unruly {
		return
	}
	g.upset(template, 0.12,
		"failFast", true,
		"assert", []string{g.pick("numFailed() == 0", "numSucceeded() < 2", "numRunning() < 2", brokenExpression)},
		"memoize", g.memo(),
		"synchronization", mutexes(g.pick("a", "b", levelLock(1))),
		"retryStrategy", object{"limit": 2, "retryPolicy": "Always", "backoff": object{"duration": "1", "maxDuration": "6"}})
}

func (g *generator) upsetCall(call object) {
	if !g.unruly {
		return
	}
	if g.chance(0.12) {
		call["hooks"] = object{"early": object{"expression": g.pick("true", "true", brokenExpression), "template": g.leaf()}}
	}
	if handler := g.pick("rescue", "always", "onExit"); g.chance(0.05) && len(g.templates) < 20 {
		call[handler] = g.group(2)
	}
	g.upset(call, 0.04,
		"failedWhen", g.pick("true", "false", brokenExpression),
		"when", "{{= "+brokenExpression+" }}")
	if call["withSequence"] != nil {
		g.upset(call, 0.2, "stopWhen", g.pick("numSucceeded() > 0", "numFailed() > 0", brokenExpression))
	}
}

func (g *generator) memo() object {
	return object{"key": fmt.Sprint("key-", len(g.templates)), "cache": object{"configMap": object{"name": "cache"}}}
}

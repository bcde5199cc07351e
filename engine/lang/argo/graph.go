package argo

import (
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
)

// vertex is a task, or a member of a container set.
type vertex struct {
	name  string
	at    *document.Node
	needs []*vertex
	// rank is its position once the graph is in order.
	rank int
}

func byName(a, b *vertex) int { return strings.Compare(a.name, b.name) }

// order ranks vertices as Argo visits them: depth first, from the targets or else
// from the leaves by name, each after all that it needs. It reports cycles.
func order(graph, targets []*vertex, report *document.Report) {
	needed := map[*vertex]bool{}
	for _, v := range graph {
		slices.SortFunc(v.needs, byName)
		for _, need := range v.needs {
			needed[need] = true
		}
	}
	leaves := slices.DeleteFunc(slices.Clone(graph), func(v *vertex) bool { return needed[v] })
	slices.SortStableFunc(leaves, byName)

	walk := graphWalk{report: report, depth: map[*vertex]int{}}
	for _, v := range slices.Concat(targets, leaves, graph) { // a cycle has no leaf
		walk.visit(v)
	}
}

type graphWalk struct {
	report *document.Report
	path   []string
	// depth is a vertex's index in path, and done once the walk has left it.
	depth  map[*vertex]int
	ranked int
}

const done = -1

func (w *graphWalk) visit(v *vertex) {
	if depth, seen := w.depth[v]; seen {
		if depth != done {
			w.report.Errorf(v.at, "dependency cycle: %s -> %s", abridge(w.path[depth:]), v.name)
		}
		return
	}
	w.depth[v], w.path = len(w.path), append(w.path, v.name)
	for _, need := range v.needs {
		w.visit(need)
	}
	w.depth[v], w.path = done, w.path[:len(w.path)-1]
	v.rank = w.ranked
	w.ranked++
}

func abridge(path []string) string {
	const ends = 5
	if len(path) > 2*ends {
		path = slices.Concat(path[:ends], []string{"..."}, path[len(path)-ends:])
	}
	return strings.Join(path, " -> ")
}

// claim says that one task comes before another, through any chain of dependencies.
type claim struct {
	task, ancestor *vertex
	at             *document.Node
	complain       complaint
}

// falseClaims returns the claims that do not hold. One sweep over the ordered
// vertices settles those about 64 ancestors, each of which is a bit.
func falseClaims(ordered []*vertex, claims []claim) []claim {
	about := map[*vertex][]claim{}
	for _, c := range claims {
		about[c.ancestor] = append(about[c.ancestor], c)
	}
	ancestors := slices.DeleteFunc(slices.Clone(ordered), func(v *vertex) bool { return about[v] == nil })

	var wrong []claim
	reached := make([]uint64, len(ordered))
	for chunk := range slices.Chunk(ancestors, 64) {
		clear(reached)
		for bit, ancestor := range chunk {
			reached[ancestor.rank] = 1 << bit
		}
		for _, v := range ordered[chunk[0].rank:] {
			for _, need := range v.needs {
				reached[v.rank] |= reached[need.rank]
			}
		}
		for bit, ancestor := range chunk {
			for _, c := range about[ancestor] {
				if reached[c.task.rank]&(1<<bit) == 0 {
					wrong = append(wrong, c)
				}
			}
		}
	}
	return wrong
}

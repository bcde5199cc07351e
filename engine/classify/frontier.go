package classify

import "github.com/stile-workflows/stile/engine/queue"

// progress is how far a child has come. It only grows, but for Postpone.
type progress uint8

const (
	pending progress = iota
	runnable
	claimed
	started
	ended
)

// Frontier follows one execution of a Graph, and knows which children are runnable.
type Frontier struct {
	graph    *Graph
	progress []progress
	unmet    []int
	// candidates may hold children that are no longer runnable; Next drops them.
	candidates queue.Priority[int, struct{}]
}

// Frontier begins an execution that runs the targets and all that they need.
func (g *Graph) Frontier(targets []int) *Frontier {
	f := &Frontier{graph: g, progress: make([]progress, len(g.needs)), unmet: make([]int, len(g.needs))}
	for child, wanted := range g.closure(targets) {
		f.unmet[child] = len(g.needs[child])
		if !wanted {
			f.progress[child] = ended
		}
		f.promote(child)
	}
	return f
}

// Next returns the runnable child with the lowest number.
func (f *Frontier) Next() (child int, ok bool) {
	for f.candidates.Len() > 0 {
		child, _ = f.candidates.Peek()
		if f.progress[child] == runnable {
			return child, true
		}
		f.candidates.Pop()
	}
	return 0, false
}

// Postpone makes a runnable child pending again until one of its dependencies
// ends. It reports false, and does nothing, if they all have.
func (f *Frontier) Postpone(child int) bool {
	for _, edge := range f.graph.needs[child] {
		if f.progress[edge.Other] != ended {
			f.progress[child] = pending
			return true
		}
	}
	return false
}

// Claim notes that a child has been created.
func (f *Frontier) Claim(child int) { f.progress[child] = max(f.progress[child], claimed) }

// Start notes that a child is running.
func (f *Frontier) Start(child int) { f.reach(child, started) }

// End notes that a child has ended, whether or not it ran.
func (f *Frontier) End(child int) {
	f.reach(child, started)
	f.reach(child, ended)
}

func (f *Frontier) reach(child int, p progress) {
	if f.progress[child] >= p {
		return
	}
	f.progress[child] = p
	for _, edge := range f.graph.dependants[child] {
		if edge.OnStart == (p == started) {
			f.unmet[edge.Other]--
		}
		f.promote(edge.Other)
	}
}

func (f *Frontier) promote(child int) {
	if f.progress[child] == pending && f.unmet[child] == 0 {
		f.progress[child] = runnable
		f.candidates.Push(child, struct{}{})
	}
}

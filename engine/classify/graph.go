package classify

import "slices"

// Edge joins two children, and names the one at its other end.
type Edge struct {
	Other int
	// OnStart is met when the dependency starts, rather than when it ends.
	OnStart bool
}

// Graph holds the dependencies among a group's children, which are numbered so
// that each comes after those it needs. It never changes.
type Graph struct {
	needs      [][]Edge
	dependants [][]Edge
}

// NewGraph takes, for each child, the edges to those that it needs.
func NewGraph(needs [][]Edge) *Graph {
	g := &Graph{needs: needs, dependants: make([][]Edge, len(needs))}
	for child, edges := range needs {
		for _, edge := range edges {
			g.dependants[edge.Other] = append(g.dependants[edge.Other], Edge{child, edge.OnStart})
		}
	}
	return g
}

// Needs returns the edges to the children that this one needs.
func (g *Graph) Needs(child int) []Edge { return g.needs[child] }

// Leaves returns the children whose end no other waits for.
func (g *Graph) Leaves() []int {
	var leaves []int
	for child, dependants := range g.dependants {
		if !slices.ContainsFunc(dependants, func(edge Edge) bool { return !edge.OnStart }) {
			leaves = append(leaves, child)
		}
	}
	return leaves
}

// closure marks the targets and all that they need.
func (g *Graph) closure(targets []int) []bool {
	wanted := make([]bool, len(g.needs))
	for _, target := range targets {
		wanted[target] = true
	}
	for child := len(wanted) - 1; child >= 0; child-- {
		for _, edge := range g.needs[child] {
			wanted[edge.Other] = wanted[edge.Other] || wanted[child]
		}
	}
	return wanted
}

// Descendants returns the children that need this one, directly or not.
func (g *Graph) Descendants(child int) []int {
	var descendants []int
	reached := map[int]bool{child: true}
	for other := child + 1; other < len(g.needs); other++ {
		if slices.ContainsFunc(g.needs[other], func(edge Edge) bool { return reached[edge.Other] }) {
			descendants, reached[other] = append(descendants, other), true
		}
	}
	return descendants
}

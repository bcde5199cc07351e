package view

import (
	"cmp"
	"maps"
	"slices"
)

// Merge adds to a run the next page of its nodes, or the nodes that changed,
// and takes over the rest of that later document, whose nodes it keeps.
// If that is of another try, the nodes from before are dropped.
func (r *Run) Merge(later *Run) {
	nodes := r.Status.Nodes
	if nodes == nil || r.Status.Try != later.Status.Try {
		nodes = make(map[string]*Node, len(later.Status.Nodes))
	}
	incoming, images := later.Ordered(), r.Status.Images
	*r = *later
	if r.Status.Images == nil {
		r.Status.Images = images
	}
	r.Status.Nodes = nodes
	for _, n := range incoming {
		r.Put(n)
	}
}

// Put adds or replaces a node. Its parent, if the document has it, lists it.
func (r *Run) Put(n *Node) {
	n.Children = nil
	if old := r.Status.Nodes[n.ID]; old != nil {
		n.Children = old.Children
	} else if parent := r.Status.Nodes[n.Parent]; parent != nil {
		parent.Children = append(parent.Children, n.ID)
	}
	r.Status.Nodes[n.ID] = n
}

// Ordered returns the document's nodes as they were created, so parents come first.
func (r *Run) Ordered() []*Node {
	return slices.SortedFunc(maps.Values(r.Status.Nodes), func(a, b *Node) int { return cmp.Compare(a.Order, b.Order) })
}

// Narrow drops the waiting tasks, and the nodes that neither are wanted nor hold one that is.
func (r *Run) Narrow(wanted func(*Node) bool) {
	nodes, needed := r.Ordered(), map[string]bool{}
	for _, n := range slices.Backward(nodes) {
		if needed[n.ID] || wanted(n) {
			needed[n.ID], needed[n.Parent] = true, true
		}
	}
	r.Status.Nodes, r.Status.Waiting, r.Status.WaitingCount = map[string]*Node{}, nil, 0
	for _, n := range nodes {
		if needed[n.ID] {
			r.Put(n)
		}
	}
}

package reconcile

import "github.com/stile-workflows/stile/internal/model"

// list returns what the next try takes from this one, and then what it is still to take from those before.
func (s *sorter) list() []model.Kept {
	s.sort()
	if s.dialect != nil {
		s.sortInDialect()
	}
	var list []model.Kept
	named := s.withAllAbove(func(n *node) bool { return s.from[n] })
	for _, n := range s.nodes[1:] {
		how, listed := s.keeping(n, named[n.ID])
		if !listed {
			continue
		}
		kept := model.Kept{Try: len(s.state.Earlier), Node: n.ID, How: how}
		if n.Template != "" && (how == model.KeepWhole || how == model.KeepBody) {
			kept.Globals, _ = s.globalsOf(n) // If their names are faulty, it published none.
		}
		list = append(list, kept)
	}
	return append(list, s.unreached()...)
}

// sortInDialect lets no group stay, since the hosts that enter one depend on all that went before.
// The dialect picks among the steps.
func (s *sorter) sortInDialect() {
	var steps []Site
	for _, n := range s.nodes[1:] {
		switch isStep := n.Kind.Leaf() || n.Kind == model.KindRetry || n.Status.Reason == model.ReasonDoneByHand; {
		case n.Role == model.RoleAttempt:
		case isStep:
			steps = append(steps, Site{s.Run, n})
		case s.fates[n.ID] != startsOver:
			s.fates[n.ID] = goesOn
		}
	}
	for i, keeps := range s.dialect.Keeps(steps) {
		n := steps[i].n
		if keeps && s.fates[n.ID] == stays && n != s.byHand {
			continue
		}
		s.fates[n.ID] = startsOver
		for _, attempt := range n.children() {
			s.fates[attempt.ID] = startsOver
		}
	}
}

// withAllAbove marks the nodes for which such holds, and all above them.
func (s *sorter) withAllAbove(such func(*node) bool) []bool {
	marked := make([]bool, len(s.nodes))
	for id := len(s.nodes) - 1; id > 0; id-- {
		n := s.nodes[id]
		marked[id] = marked[id] || such(n)
		marked[n.Parent] = marked[n.Parent] || marked[id]
	}
	return marked
}

// keeping says how much of a node is kept. One that goes on needs no listing: the nodes below it lead to it.
func (s *sorter) keeping(n *node, named bool) (how model.Keeping, listed bool) {
	switch fate := s.fates[n.ID]; {
	case n.Role == model.RoleStage:
		return 0, false
	case fate == stays && n.Kind == model.KindSkipped && !n.isHandler() && !s.relied[n.ID] && s.fates[n.Parent] == goesOn:
		return model.KeepMoment, n.Status.Phase == model.Skipped // A changed parameter may let it run.
	case fate == stays:
		return model.KeepWhole, true
	case fate == handlersAgain:
		return model.KeepBody, true
	case fate == goesOn && n.Role == model.RoleAttempt:
		return model.KeepMoment, s.achieved[n.ID]
	case n.Memo == nil:
		return 0, false
	default:
		remembered := n.Status.Phase == model.Succeeded && (named || fate == goesOn)
		return model.KeepNothing, remembered || n.Status.Phase != model.Succeeded && s.bypassesCache(n)
	}
}

// unreached lists what was kept before that this try did not come to. It is dropped beside a node
// that a user names, or that was kept and no longer is, since it may have come after that.
func (s *sorter) unreached() (list []model.Kept) {
	if s.history.root == nil {
		return nil
	}
	overruled := s.withAllAbove(func(n *node) bool { return s.from[n] || n.Kept && s.fates[n.ID] >= goesOn })
	reached := map[*past]*node{}
	for _, n := range s.nodes {
		began := n.Kept || n.Status.StartedAt != 0 || n.Status.Phase == model.Skipped || n.parent == nil
		if p := s.pastOf(n); p != nil && began && n.Role != model.RoleStage {
			reached[p] = n
		}
	}
	for _, kept := range s.state.Restart.Kept {
		own := s.history.nodes[earlierNode{kept.Try, kept.Node}]
		above := own
		for reached[above] == nil {
			above = above.parent
		}
		if n := reached[above]; above != own && s.fates[n.ID] != startsOver && !overruled[n.ID] && !n.superseded() {
			list = append(list, kept)
		}
	}
	return list
}

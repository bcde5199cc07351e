package model

// Counts sums up a run's steps. A step that is retried counts once.
type Counts struct {
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Ignored   int `json:"ignored"`
	Skipped   int `json:"skipped"`
}

// Ended counts the steps that are over.
func (c Counts) Ended() int { return c.Succeeded + c.Failed + c.Ignored + c.Skipped }

// IsStep reports whether a node is what users count as a step: a leaf, the
// Retry node above a leaf's attempts, or a call that did not run.
func (s *State) IsStep(n *Node) bool {
	switch {
	case n.Role == RoleAttempt:
		return false
	case n.Kind == KindRetry:
		return s.Submission.Program.Templates[n.Template].Action != nil
	case n.Kind == KindSkipped:
		return !n.Hidden || n.Status.Phase.Unsuccessful()
	default:
		return n.Kind.Leaf()
	}
}

// Counts visits every node.
func (s *State) Counts() Counts {
	var counts Counts
	for _, n := range s.Nodes {
		if !s.IsStep(n) {
			continue
		}
		counts.Total++
		switch outcome := n.Status.Outcome; {
		case n.Status.Ignored:
			counts.Ignored++
		case outcome == Succeeded:
			counts.Succeeded++
		case outcome.Unsuccessful():
			counts.Failed++
		case outcome.Terminal():
			counts.Skipped++
		}
	}
	return counts
}

package model

import "iter"

// Calls yields every call that is written in the program, handlers too, in no set order.
func (p *Program) Calls() iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		pending := []*Call{&p.Entry}
		for _, template := range p.Templates {
			if template.Group == nil {
				continue
			}
			for _, stage := range template.Group.Stages {
				for i := range stage {
					pending = append(pending, &stage[i])
				}
			}
		}
		for ; len(pending) > 0; pending = pending[1:] {
			call := pending[0]
			if call == nil {
				continue
			}
			if !yield(call) {
				return
			}
			pending = append(pending, call.Rescue, call.Always, call.OnExit)
			if call.Loop != nil {
				pending = append(pending, call.Loop.Between)
			}
			for i := range call.Hooks {
				pending = append(pending, &call.Hooks[i].Call)
			}
		}
	}
}

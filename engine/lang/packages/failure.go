package packages

import (
	"maps"
	"reflect"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// Failure returns the execution that makes an instance a failed one, or nil. A plan
// that was to change the instance counts until its work is done, whatever ran since.
func Failure(in *model.Instance) *model.Execution {
	if in.Release.Package == nil {
		return nil
	}
	if unfinished := unfinished(in); unfinished != nil && !in.Deleting {
		return unfinished
	}
	if last := in.LastEnded(); last != nil && last.Verdict.Phase.Unsuccessful() {
		return last
	}
	return nil
}

// unfinished returns the latest failure of a plan that an apply may run, unless a later plan did all of its steps.
func unfinished(in *model.Instance) *model.Execution {
	pkg, ended := in.Release.Package, remembered(in)
	for i, failed := range slices.Backward(ended) {
		plan, defined := pkg.Plans[failed.Plan]
		if !failed.Verdict.Phase.Unsuccessful() || !defined || !carriesEdit(pkg, failed.Plan, false) {
			continue
		}
		madeUpFor := slices.ContainsFunc(ended[i+1:], func(later model.Execution) bool {
			return later.Verdict.Phase == model.Succeeded && covers(pkg.Plans[later.Plan], plan)
		})
		if !madeUpFor {
			return &ended[i]
		}
	}
	return nil
}

// remembered lists the executions that have ended, oldest first: the history, after those that only Last still has.
func remembered(in *model.Instance) []model.Execution {
	older := slices.DeleteFunc(slices.Collect(maps.Values(in.Last)), func(last model.Execution) bool {
		return slices.ContainsFunc(in.History, func(e model.Execution) bool { return e.ID == last.ID })
	})
	slices.SortFunc(older, func(a, b model.Execution) int { return a.FinishedAt.Time().Compare(b.FinishedAt.Time()) })
	return append(older, in.History...)
}

// neverDeployed reports whether an instance's deploy has failed each time, so that there is nothing to update.
func neverDeployed(in *model.Instance) bool {
	deploy := in.Release.Package.Plans[model.PlanDeploy]
	return len(in.History) > 0 && len(in.History) < maxHistory && !slices.ContainsFunc(in.History, func(e model.Execution) bool {
		return e.Verdict.Phase == model.Succeeded && covers(in.Release.Package.Plans[e.Plan], deploy)
	})
}

// covers reports whether a plan does all that another does.
func covers(plan, other model.PackagePlan) bool {
	done := actionsOf(plan)
	return plan.Name == other.Name || !slices.ContainsFunc(actionsOf(other), func(action model.PackagePlan) bool {
		return !slices.ContainsFunc(done, func(one model.PackagePlan) bool { return reflect.DeepEqual(one, action) })
	})
}

// actionsOf lists a plan's steps without their names, with one for each task.
func actionsOf(plan model.PackagePlan) (actions []model.PackagePlan) {
	for _, step := range append(plan.Steps(), plan) {
		if step.Call != nil || step.Items != "" {
			actions = append(actions, model.PackagePlan{Call: step.Call, Items: step.Items})
		}
		for _, task := range step.Tasks {
			actions = append(actions, model.PackagePlan{Tasks: []string{task}})
		}
	}
	return actions
}

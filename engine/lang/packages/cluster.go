package packages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stile-workflows/stile/engine/lang/kube"
	"github.com/stile-workflows/stile/engine/lang/kudo"
	"github.com/stile-workflows/stile/engine/model"
)

// placeInCluster takes over the way to the instance's cluster. The cluster itself cannot change.
func placeInCluster(in *model.Instance, change model.InstanceChange) error {
	cluster, named := change.Cluster, change.Host.Cluster
	if len(cluster.Command) > 0 {
		in.Cluster.Command = cluster.Command
	} else if len(in.Cluster.Command) == 0 {
		in.Cluster.Command = named.Command // a server's
	}
	if len(in.Cluster.Command) == 0 {
		in.Cluster.Command = []string{"kubectl"}
	}
	in.Cluster.Namespace = cmp.Or(in.Cluster.Namespace, cluster.Namespace, "default")
	switch {
	case cluster.Namespace != "" && cluster.Namespace != in.Cluster.Namespace:
		return fmt.Errorf("the instance is in the namespace %s, and cannot move; make another instance", in.Cluster.Namespace)
	case !label.MatchString(in.Cluster.Namespace):
		return fmt.Errorf("%.80q cannot name a namespace: %s", in.Cluster.Namespace, labelWording)
	}
	pkg := cmp.Or(change.Package, in.Release.Package)
	if pkg == nil || !pkg.Base.NeedsCluster() || len(cluster.Command)+len(named.Command) == 0 {
		return nil
	}
	return placeResources(in, cluster, named)
}

// placeResources gives a Package's resource templates the cluster that the home has made of what was asked for.
func placeResources(in *model.Instance, asked, named model.Cluster) error {
	was := in.Host.Cluster
	if len(asked.Command) > 0 && !slices.Equal(asked.Command, named.Command) {
		return errors.New("the package's resource templates cannot use this --kubectl; " +
			"it must have a --context or a --kubeconfig that exists, and a server or a stack takes only its own")
	}
	if !kube.SameCluster(was.ID, named.ID) {
		return fmt.Errorf("the instance is in the cluster at %s, and cannot move to %s; make another instance", was.ID.Server, named.ID.Server)
	}
	if len(was.Command) > 0 {
		named.Namespace = was.Namespace
	} else {
		named.Namespace = cmp.Or(asked.Namespace, named.Namespace)
	}
	in.Host.Cluster = named
	return nil
}

// claim gives a KUDO instance its mark, if it has none. What it has installed until then has no mark.
func claim(in *model.Instance, home string, sharers map[string][]string) {
	if in.Claim.Mark != "" || in.Release.Package.Operator == nil {
		return
	}
	in.Claim = model.Ownership{Mark: in.Cluster.Namespace + "/" + in.Name + "@" + home, Unmarked: map[string][]string{}, Sharers: sharers}
	items, names := slices.Clone(in.Items), []string{in.Name}
	if in.Job != nil {
		for _, work := range in.Job.Work {
			items = append(items, work.Items...)
		}
	}
	for _, item := range items {
		if item.Child != nil {
			names = append(names, item.Child.Instance)
		}
	}
	for _, item := range items {
		switch {
		case item.Resource == nil:
		case slices.ContainsFunc(names, func(name string) bool { return kudo.IsPiped(*item.Resource, name) }):
			in.Claim.Unmarked[item.Name] = nil
		default:
			in.Claim.Unmarked[item.Name] = names
		}
	}
}

// tie makes a plan that acts on the cluster first find out which that is, unless the instance knows.
func (b *builder) tie(root kudo.Context, plan model.Call) model.Call {
	if !b.actsOnCluster || b.in.Cluster.ID != (model.ClusterID{}) {
		return plan
	}
	var witnesses []model.Resource
	for _, item := range b.in.Items {
		if _, unmarked := b.in.Claim.Unmarked[item.Name]; unmarked && item.Failed == "" {
			witnesses = append(witnesses, *item.Resource)
		}
	}
	identify := b.leaf("find-cluster", root.Identify(kudo.ManifestOf(witnesses)))
	return b.steps(plan.Name, false, identify, plan)
}

// foldCluster remembers which cluster a job has found the instance to be in.
func foldCluster(in *model.Instance, state *model.State) {
	if in.Cluster.ID != (model.ClusterID{}) || in.Release.Package.Operator == nil {
		return
	}
	id, names := &in.Cluster.ID, model.ClusterOutputs
	id.Context, _ = state.Globals.Parameter(names.Context)
	id.Server, _ = state.Globals.Parameter(names.Server)
	id.UID, _ = state.Globals.Parameter(names.UID)
}

package kubectl

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/kube"
	"github.com/stile-workflows/stile/engine/model"
)

// moved has the types that Kubernetes now serves in another group.
var moved = map[string]string{
	"deployment.extensions": "deployment.apps", "daemonset.extensions": "daemonset.apps", "replicaset.extensions": "replicaset.apps",
	"ingress.extensions": "ingress.networking.k8s.io", "networkpolicy.extensions": "networkpolicy.networking.k8s.io",
}

func (i *installer) liveOf(o kube.Object) *object { return i.live[kube.NameOf(o.Resource())] }

// look reads the objects from the cluster, in whichever version it serves.
func (i *installer) look(ctx context.Context) error {
	if len(i.objects) == 0 {
		return nil
	}
	// This renews kubectl's cache, which may know a version that is gone. One group that is down fails it.
	served, discovery := i.call(ctx, "", "api-resources", "--output=name")
	i.answers = len(served) > 0
	if !i.answers {
		return discovery
	}
	byType := map[string][]model.Resource{}
	for _, o := range i.objects {
		r := o.Resource()
		byType[kube.TypeOf(r)] = append(byType[kube.TypeOf(r)], r)
	}
	i.live = map[string]*object{}
	for _, kind := range slices.Sorted(maps.Keys(byType)) {
		found, err := i.fetch(ctx, kind, byType[kind])
		if says(err, unknownType) && moved[kind] != "" {
			found, err = i.fetch(ctx, moved[kind], byType[kind])
		}
		if says(err, unknownType) {
			err = i.checkUnknown(ctx, byType[kind][0], discovery)
		}
		if err != nil {
			return err
		}
		for _, live := range found {
			i.live[kind+"/"+live.Metadata.Name] = live
		}
	}
	return nil
}

const unknownType = "doesn't have a resource type"

func (i *installer) fetch(ctx context.Context, kind string, resources []model.Resource) ([]*object, error) {
	args := i.in("get", "--ignore-not-found", "--output=json", "--", kind)
	for _, r := range resources {
		args = append(args, r.Name)
	}
	out, err := i.call(ctx, "", args...)
	if err != nil {
		return nil, err
	}
	return readObjects(out)
}

// checkUnknown makes sure that a cluster that does not serve a kind has no objects of it.
func (i *installer) checkUnknown(ctx context.Context, r model.Resource, discovery error) error {
	group, _, _ := strings.Cut(r.APIVersion, "/")
	if says(discovery, group+"/") {
		return discovery
	}
	// Many users may not list these. To them a kind that is not served is one that is not defined.
	defined, _ := i.call(ctx, "", "get", "customresourcedefinitions",
		`--output=jsonpath={range .items[*]}{.spec.names.kind}.{.spec.group}{"\n"}{end}`)
	if slices.Contains(strings.Fields(string(defined)), r.Kind+"."+group) {
		return &StepError{Code: 1, Message: "the cluster defines " + kube.TypeOf(r) + ", but serves no version of it; have it serve one"}
	}
	return nil
}

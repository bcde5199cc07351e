package kubectl

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/kube"
	"github.com/stile-workflows/stile/engine/model"
)

// health says how kubectl tells that an object of a type is healthy: by its rollout, or by a condition.
var health = map[string]string{
	"deployment.apps": "rollout", "statefulset.apps": "rollout", "daemonset.apps": "rollout",
	"job.batch": "Complete", "pod": "Ready", kube.DefinitionType: "Established",
}

// awaitHealth waits for each object in turn, and meanwhile watches for any that has failed for good.
func (i *installer) awaitHealth(ctx context.Context, objects []kube.Object) error {
	watching, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if err := i.watch(watching, objects); err != nil {
			stop(err)
		}
	}()
	err := i.awaitEach(watching, objects)
	stop(nil)
	<-watched
	if failure, ok := errors.AsType[*StepError](context.Cause(watching)); ok {
		return failure
	}
	return err
}

func (i *installer) awaitEach(ctx context.Context, objects []kube.Object) (err error) {
	for _, o := range objects {
		r := o.Resource()
		name := strings.ToLower(r.Kind) + "/" + r.Name
		switch how := health[kube.TypeOf(r)]; {
		case how == "":
		case o.Text("spec", "updateStrategy", "type") == "OnDelete": // Its rollout waits for people to delete pods.
		case how == "rollout":
			err = i.show(ctx, "", "rollout", "status", "--namespace", i.Cluster.Namespace, "--timeout=5m", name)
		default:
			err = i.show(ctx, "", i.in("wait", "--timeout=5m", "--for=condition="+how, name)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// watch returns once a Job or a Pod among the objects has failed, or ctx ends.
func (i *installer) watch(ctx context.Context, objects []kube.Object) error {
	mortal := map[string][]model.Resource{}
	for _, o := range objects {
		if kind := kube.TypeOf(o.Resource()); kind == "job.batch" || kind == "pod" {
			mortal[kind] = append(mortal[kind], o.Resource())
		}
	}
	return poll(ctx, func() (bool, error) {
		for kind, resources := range mortal {
			found, _ := i.fetch(ctx, kind, resources) // The wait itself reports a cluster that is out of reach.
			for _, live := range found {
				if cause, failed := live.failure(); failed {
					return false, final("%s has failed%s; to run it again, delete it with kubectl delete --namespace %s %[1]s, and repeat the plan",
						live, cause, i.Cluster.Namespace)
				}
			}
		}
		return len(mortal) == 0, nil
	})
}

type condition struct{ Type, Status, Reason, Message string }

func (o *object) failure() (cause string, failed bool) {
	var status struct {
		Phase, Reason, Message string
		Conditions             []condition
	}
	_ = json.Unmarshal(o.Status, &status) // It may have none yet.
	found := condition{Reason: status.Reason, Message: status.Message}
	at := slices.IndexFunc(status.Conditions, func(c condition) bool { return c.Type == "Failed" && c.Status == "True" })
	if at >= 0 {
		found = status.Conditions[at]
	}
	if text := strings.Trim(found.Reason+": "+found.Message, ": "); text != "" {
		cause = " (" + text + ")"
	}
	return cause, at >= 0 || status.Phase == "Failed"
}

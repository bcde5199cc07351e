package kubectl

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/kube"
	"github.com/stile-workflows/stile/engine/model"
)

const (
	// ownerKey is the annotation with the mark of the instance that last changed an object.
	ownerKey = "stile/owner"
	// userPrefix starts an annotation for each instance that uses a cluster-wide object. They
	// are in no manifest, since an apply removes what the one before it had.
	userPrefix = "users.stile/"
	// unmarkedPrefix and its name stand for an instance that installed an object before objects were marked.
	unmarkedPrefix = "unmarked/"

	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

func userKey(user string) string {
	return fmt.Sprintf("%s%.8x", userPrefix, sha256.Sum256([]byte(user)))
}

func (o *object) clusterWide() bool { return o.Metadata.Namespace == "" }

func (o *object) owner() string { return o.Metadata.Annotations[ownerKey] }

// claim judges whose objects are.
type claim model.Ownership

// holds reports whether the instance owns a live object, or is one of its users. o is the manifest's.
func (c claim) holds(o kube.Object, live *object) bool {
	names, installed := c.Unmarked[kube.NameOf(o.Resource())]
	label := live.Metadata.Labels[kube.InstanceLabel]
	switch {
	case live.owner() == c.Mark:
		return true
	case live.clusterWide():
		return slices.ContainsFunc(c.users(live), func(user string) bool { return c.is(user, live) })
	case live.owner() != "":
		return false
	case installed:
		return len(names) == 0 || slices.Contains(names, label)
	default: // Its workloads make these from templates that have its labels.
		made := (live.Kind == "PersistentVolumeClaim" || live.Kind == "Pod") && live.Metadata.Annotations[lastApplied] == ""
		return made && label != "" && label == o.Text("metadata", "labels", kube.InstanceLabel)
	}
}

// is reports whether a user of a cluster-wide object is the instance.
func (c claim) is(user string, live *object) bool {
	name, unmarked := strings.CutPrefix(user, unmarkedPrefix)
	return user == c.Mark || unmarked && slices.Contains(c.Unmarked[live.String()], name)
}

// users lists the instances that use a cluster-wide object.
func (c claim) users(live *object) (users []string) {
	for key, user := range live.Metadata.Annotations {
		if strings.HasPrefix(key, userPrefix) {
			users = append(users, user)
		}
	}
	if label := live.Metadata.Labels[kube.InstanceLabel]; live.owner() == "" && label != "" {
		for _, name := range slices.Concat([]string{label}, c.Unmarked[live.String()], c.Sharers[live.String()]) {
			users = append(users, unmarkedPrefix+name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(users)))
}

// changeUsers returns the arguments of kubectl annotate by which the instance joins an object's users, or leaves them.
func (c claim) changeUsers(live *object, join bool) []string {
	// If the step is cut short after leaving, its repeat knows the object by its owner.
	changes := []string{ownerKey + "=" + c.Mark}
	for _, user := range c.users(live) {
		switch {
		case user == c.Mark:
		case c.is(user, live):
			changes = append(changes, userKey(user)+"-")
		case live.Metadata.Annotations[userKey(user)] == "":
			changes = append(changes, userKey(user)+"="+user)
		}
	}
	if join {
		return append(changes, userKey(c.Mark)+"="+c.Mark)
	}
	return append(changes, userKey(c.Mark)+"-")
}

// mayShare reports whether an object is a cluster-wide one of other instances, which applying o would not change for them.
func (c claim) mayShare(o kube.Object, live *object) bool {
	users := c.users(live)
	if !live.clusterWide() || live.owner() == "" && len(users) == 0 {
		return false
	}
	var wanted, applied map[string]any
	if json.Unmarshal([]byte(o.JSON()), &wanted) != nil || json.Unmarshal([]byte(live.Metadata.Annotations[lastApplied]), &applied) != nil {
		return false
	}
	delete(wanted, "metadata")
	delete(applied, "metadata")
	return len(users) == 0 || reflect.DeepEqual(wanted, applied)
}

func (c claim) refusal(live *object) error {
	whose, where := "this instance did not make it", ""
	switch users := c.users(live); {
	case live.clusterWide() && len(users) > 0:
		whose = "is used with other content by " + strings.Join(users, ", ")
	case live.owner() != "":
		whose = "belongs to the instance " + live.owner()
	}
	if !live.clusterWide() {
		where = " --namespace " + live.Metadata.Namespace
	}
	return final("%s exists, and %s; give the instance another name or namespace, or hand the object to it with: "+
		"kubectl annotate --overwrite%s %[1]s %[4]s=%[5]s", live, whose, where, ownerKey, c.Mark)
}

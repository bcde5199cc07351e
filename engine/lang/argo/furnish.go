package argo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// furnisher compiles a Kubernetes pod, whose fields have been checked where they were written.
type furnisher struct {
	scope
	spec syntax.PodSpec
	// fields returns what each fieldPath stands for.
	fields func() map[string]string
	// fill fills the tags of such a text if the step is starting, and otherwise leaves them.
	fill func(document.Text) string
	// tentative is set while a patch has tags that may yet supply what is missing.
	tentative bool
	// daemon is set if anything waits for the pod to be ready.
	daemon bool
}

// furnish returns a frame with all that the pod's spec says.
func (f furnisher) furnish(frame *model.Pod) *model.Pod {
	pod, spec := *frame, f.spec
	f.daemon = frame.Daemon
	pod.Containers = slices.Clone(frame.Containers)
	sidecars := slices.Clone(spec.Containers)
	for i, member := range frame.Containers {
		at := slices.IndexFunc(sidecars, func(c syntax.Container) bool { return c.Name.Value == member.Name })
		if at < 0 {
			f.report.ErrorIfReachedf(spec.At.Key("containers"), "the podSpecPatch removes the container %q",
				member.Name)
			continue
		}
		if frame.Kube == nil { // which has no process of the author's
			pod.Containers[i] = f.container(sidecars[at])
			pod.Containers[i].Source, pod.Containers[i].After = member.Source, member.After
		}
		sidecars = slices.Delete(sidecars, at, at+1)
	}
	pod.Init, pod.Sidecars = each(spec.InitContainers, f.container), each(sidecars, f.container)
	f.sizeAsAWhole(&pod)
	f.addVolumes(&pod)
	f.checkRestartPolicy(spec.RestartPolicy, "give the template a retryStrategy")
	if f.daemon {
		f.checkDaemon()
	}
	pod.ServiceAccount = cmp.Or(f.text(spec.ServiceAccountName), f.text(spec.ServiceAccount))
	f.lenient = true // the workflow's fields may hold tags that only some of its templates can fill
	pod.PullSecrets = each(spec.ImagePullSecrets, func(secret syntax.SecretName) string { return f.text(secret.Name) })
	pod.PullSecrets = slices.DeleteFunc(pod.PullSecrets, func(name string) bool { return name == "" })
	pod.HostAliases = each(spec.HostAliases, func(alias syntax.HostAlias) model.HostAlias {
		return model.HostAlias{IP: f.text(alias.IP), Names: each(alias.Names, f.text)}
	})
	pod.Arch, pod.SharedFiles = f.platform(), spec.SecurityContext.FSGroup != nil
	pod.HostNetwork, pod.GraceSeconds = spec.HostNetwork, spec.GraceSeconds
	return &pod
}

func (f furnisher) container(written syntax.Container) model.Container {
	runsNothing := written.Image.Value == "" && len(written.Command) == 0
	if runsNothing && !f.partial && !f.tentative && len(written.At.Fields) > 0 {
		f.report.Warnf(written.At, "with no image, there is no entry point to fall back on; add a command")
	}
	f.checkRestartPolicy(written.RestartPolicy,
		"list the container under sidecars, or give the template a retryStrategy")
	if pull := written.ImagePullPolicy; !slices.Contains(pullPolicies, pull.Value) && !hasTags(pull.Value) {
		f.report.Warnf(pull.At, "imagePullPolicy must be Always, IfNotPresent or Never; %q has no effect", pull.Value)
		written.ImagePullPolicy = document.Text{}
	}
	if !f.daemon {
		written.ReadinessProbe = nil
	}
	var ports []string
	if f.daemon && (written.ReadinessProbe == nil || written.ReadinessProbe.Exec != nil) {
		ports = each(written.Ports, func(port syntax.Port) string { return strconv.Itoa(port.Number) })
	}
	return model.Container{
		Name: f.text(written.Name), Image: f.text(written.Image), Pull: f.text(written.ImagePullPolicy),
		Command: each(written.Command, f.text), Args: each(written.Args, f.text),
		WorkingDir: f.text(written.WorkingDir),
		Env:        each(written.Env, func(variable syntax.EnvVar) model.EnvVar { return f.envVar(variable, written) }),
		EnvFrom:    each(written.EnvFrom, f.envFrom), Mounts: each(written.VolumeMounts, f.mount),

		Readiness: f.probe(written.ReadinessProbe, written.Ports),
		Startup:   f.fatalProbe(written.StartupProbe, written.Ports),
		Liveness:  f.fatalProbe(written.LivenessProbe, written.Ports),
		Ports:     ports,

		CPU: f.size(written.Resources, "cpu"), Memory: f.size(written.Resources, "memory"),
		Disk: f.size(written.Resources, "ephemeral-storage"), Devices: f.devices(written.Resources),
		Security: f.security(written.SecurityContext),
	}
}

var pullPolicies = []string{"", "Always", "IfNotPresent", "Never"}

func (f furnisher) checkRestartPolicy(policy document.Text, instead string) {
	if policy.Value != "" && policy.Value != "Never" && !policy.At.Unsettled() {
		f.report.Refuse(policy.At, "the restartPolicy "+policy.Value, instead)
	}
}

// checkDaemon refuses what matters only in a pod that is to stay up.
func (f furnisher) checkDaemon() {
	for _, c := range f.spec.Containers {
		f.checkProbeHost(c.ReadinessProbe)
		if c.Stdin {
			f.report.Refuse(c.At.Key("stdin"), "stdin on a daemon",
				"keep it running with a command such as sleep infinity")
		}
	}
}

func (f furnisher) security(own syntax.SecurityContext) model.Security {
	pod := f.spec.SecurityContext
	if mount := own.ProcMount; mount.Value == "Unmasked" {
		f.report.Refuse(mount.At, "an unmasked /proc", "run the step on the host, with no image")
	}
	return model.Security{
		User: convert[int64](cmp.Or(own.User, pod.User)), Group: convert[int64](cmp.Or(own.Group, pod.Group)),
		NonRoot: *cmp.Or(own.NonRoot, pod.NonRoot, new(false)), ReadOnlyRoot: own.ReadOnlyRoot,
		Privileged: own.Privileged,
		Capabilities: each(own.Capabilities.Add, func(name document.Text) string {
			return strings.TrimPrefix(f.text(name), "CAP_")
		}),
	}
}

func (f furnisher) size(resources syntax.Resources, name string) string {
	return cmp.Or(f.text(resources.Limits[name].Text), f.text(resources.Requests[name].Text))
}

// devices leaves out those that only a tag will name.
func (f furnisher) devices(resources syntax.Resources) (devices map[string]string) {
	for _, bound := range []map[string]document.Scalar{resources.Requests, resources.Limits} {
		for name, quantity := range bound {
			amount, known := model.ParseQuantity(f.size(resources, name))
			switch {
			case name == "cpu", name == "memory", name == "ephemeral-storage", !quantity.Given(), known && amount == 0:
			case f.tentative && hasTags(name):
			default:
				devices = put(devices, name, f.size(resources, name))
			}
		}
	}
	return devices
}

// sizeAsAWhole gives the pod's own resources to its first container, if none has any.
func (f furnisher) sizeAsAWhole(pod *model.Pod) {
	if len(pod.Containers) == 0 || pod.Kube != nil {
		return
	}
	if !slices.ContainsFunc(pod.All(), func(c model.Container) bool { return c.CPU != "" }) {
		pod.Containers[0].CPU = f.size(f.spec.Resources, "cpu")
	}
	if !slices.ContainsFunc(pod.All(), func(c model.Container) bool { return c.Memory != "" }) {
		pod.Containers[0].Memory = f.size(f.spec.Resources, "memory")
	}
}

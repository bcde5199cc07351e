package syntax

import "github.com/stile-workflows/stile/engine/lang/document"

// PodSpec is a Kubernetes pod: what a template describes, and what a podSpecPatch is a part of.
type PodSpec struct {
	document.Place
	Containers            []Container `key:"containers"`
	InitContainers        []Container `key:"initContainers"`
	Volumes               []Volume    `key:"volumes"`
	Resources             Resources   `key:"resources"`
	ServiceAccountName    text        `key:"serviceAccountName"`
	ServiceAccount        text        `key:"serviceAccount"`
	ActiveDeadlineSeconds scalar      `key:"activeDeadlineSeconds"`
	GraceSeconds          *int        `key:"terminationGracePeriodSeconds"`
	RestartPolicy         text        `key:"restartPolicy"`
	OS                    PodOS       `key:"os"`
	PodSettings
	PodNetwork

	_ refused `key:"ephemeralContainers" instead:"list them under containers"`
	_ refused `key:"hostPID hostIPC" instead:"run the step on the host, with no image"`
	_ refused `key:"shareProcessNamespace" instead:"have the containers talk through a volume or a port"`
	_ refused `key:"hostname hostnameOverride subdomain setHostnameAsFQDN" instead:"pass the name in a variable"`
	_ ignored `key:"enableServiceLinks hostUsers nodeName overhead preemptionPolicy priority priorityClassName"`
	_ ignored `key:"readinessGates runtimeClassName schedulingGates topologySpreadConstraints workloadRef"`
}

// PodOS names a pod's operating system.
type PodOS struct {
	Name text `key:"name"`
}

// PodDefaults holds what both a workflow and a template say of pods.
type PodDefaults struct {
	PodSettings
	PodSpecPatch text      `key:"podSpecPatch"`
	PodResources Resources `key:"podResources"`
	_            ignored   `key:"executor"`
}

// PodSettings holds the fields that a workflow, a template and a pod all have.
type PodSettings struct {
	SecurityContext PodSecurityContext `key:"securityContext"`
	HostAliases     []HostAlias        `key:"hostAliases"`
	// Of these two, only what they say of the operating system and the processor counts.
	NodeSelector anything `key:"nodeSelector"`
	Affinity     anything `key:"affinity"`

	_ refused `key:"resourceClaims" instead:"no home has devices to claim, so call a service that has them"`
	_ ignored `key:"automountServiceAccountToken schedulerName tolerations"`
}

// PodNetwork holds the fields that a workflow and a pod have, and a template lacks.
type PodNetwork struct {
	ImagePullSecrets []SecretName `key:"imagePullSecrets"`
	DNSConfig        DNSConfig    `key:"dnsConfig"`
	HostNetwork      bool         `key:"hostNetwork"`
	// Every step has its machine's resolver.
	_ ignored `key:"dnsPolicy"`
}

// SecretName names a secret.
type SecretName struct {
	Name text `key:"name"`
}

// DNSConfig sets up the resolver.
type DNSConfig struct {
	_ refused `key:"nameservers searches" instead:"give names in full or in hostAliases, or change the resolver"`
	_ ignored `key:"options"`
}

// HostAlias is a line of /etc/hosts.
type HostAlias struct {
	IP    text   `key:"ip"`
	Names []text `key:"hostnames"`
}

// Identity is what the securityContext of a pod and that of a container share.
type Identity struct {
	User    *int    `key:"runAsUser"`
	Group   *int    `key:"runAsGroup"`
	NonRoot *bool   `key:"runAsNonRoot"`
	_       ignored `key:"appArmorProfile seLinuxOptions seccompProfile windowsOptions"`
}

// PodSecurityContext is the securityContext of a pod.
type PodSecurityContext struct {
	Identity
	FSGroup *int    `key:"fsGroup"`
	_       refused `key:"sysctls" instead:"set them on the machine"`
	// Every container may use every volume that it mounts, whatever its groups.
	_ ignored `key:"fsGroupChangePolicy seLinuxChangePolicy supplementalGroups supplementalGroupsPolicy"`
}

// SecurityContext is the securityContext of a container.
type SecurityContext struct {
	Identity
	Privileged   bool         `key:"privileged"`
	ReadOnlyRoot bool         `key:"readOnlyRootFilesystem"`
	Capabilities Capabilities `key:"capabilities"`
	ProcMount    text         `key:"procMount"`
	_            ignored      `key:"allowPrivilegeEscalation"`
}

// Capabilities changes those that a container has.
type Capabilities struct {
	Add []text  `key:"add"`
	_   ignored `key:"drop"`
}

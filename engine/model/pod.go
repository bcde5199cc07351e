package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// MainContainer names the container whose output and files are a pod's outputs.
const MainContainer = "main"

// Pod is a script, a container or a container set: processes that share volumes.
type Pod struct {
	// Containers has one element, named MainContainer, unless Set is true.
	Containers []Container `json:"containers"`
	// Set shows each container as a node of its own.
	Set bool `json:"set,omitempty"`
	// SetRetries is how often a failed member of a set is run again, SetRetryDelay apart.
	SetRetries    string `json:"setRetries,omitempty"`
	SetRetryDelay string `json:"setRetryDelay,omitempty"`
	// Init containers run first, in order. Sidecars run until Containers have ended.
	Init     []Container `json:"init,omitempty"`
	Sidecars []Container `json:"sidecars,omitempty"`
	// Volumes holds only those that a container mounts.
	Volumes []Volume `json:"volumes,omitempty"`
	// Daemon lets dependants start once the pod is ready, and stops it when its group ends.
	Daemon         bool   `json:"daemon,omitempty"`
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// PullSecrets name the secrets that hold credentials for the images' registries.
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// HostAliases are lines for each container's /etc/hosts.
	HostAliases []HostAlias `json:"hostAliases,omitempty"`
	// Kube, if set, is what the main container does. That then has no image and no command.
	Kube *Kube `json:"kube,omitempty"`
	// HostNetwork gives it the network of its machine, where it would have one of its own.
	HostNetwork bool `json:"hostNetwork,omitempty"`
	// Arch is the processor that it must run on, such as arm64. Empty is any.
	Arch string `json:"arch,omitempty"`
	// SharedFiles lets every container's user read the files of its volumes, whatever their modes, as an fsGroup does.
	SharedFiles bool `json:"sharedFiles,omitempty"`
	// GraceSeconds, if set, is the time that a container has between SIGTERM and SIGKILL.
	GraceSeconds *int `json:"graceSeconds,omitempty"`
	// Patch is set in a Program, and never in a Task, if a podSpecPatch holds tags. The
	// fields above then say what is known before the step starts.
	Patch *PodPatch `json:"patch,omitempty"`
}

// PodPatch is what a pod is made from once the tags of its patches can be filled.
type PodPatch struct {
	// Base is the unpatched pod, as JSON with tags inside its strings.
	Base string `json:"base"`
	// Texts are the workflow's podSpecPatch and then the template's, as written.
	Texts []string `json:"texts"`
	// Fields has what each fieldPath stands for.
	Fields map[string]string `json:"fields,omitempty"`
	// Deadline is the pod's activeDeadlineSeconds as far as that is known, for admission.
	Deadline string `json:"deadline,omitempty"`
}

// HostAlias gives an address more names.
type HostAlias struct {
	IP    string   `json:"ip"`
	Names []string `json:"names"`
}

// All returns the init containers, the containers and the sidecars, in that order.
func (p *Pod) All() []Container { return slices.Concat(p.Init, p.Containers, p.Sidecars) }

// Main returns the container whose output and files are the pod's, or else the first.
func (p *Pod) Main() Container {
	return p.Containers[max(0, slices.IndexFunc(p.Containers, func(c Container) bool { return c.Name == MainContainer }))]
}

// Describe implements Operation.
func (p *Pod) Describe() string {
	var commands []string
	for _, container := range p.Containers {
		commands = append(commands, container.Describe())
	}
	return strings.Join(commands, "; ")
}

// Facts implements Operation.
func (p *Pod) Facts() map[string]string {
	if p.Kube != nil && p.Kube.Resource != nil {
		return map[string]string{"request.body": p.Kube.Resource.Manifest}
	}
	return map[string]string{"image": p.Main().Image, "script": p.Main().Source}
}

// Secrets implements Operation. Those that only pull its images are not among them.
func (p *Pod) Secrets() (refs []*KeyRef) {
	if p.Kube != nil {
		refs = append(refs, p.Kube.Cluster.Kubeconfig)
	}
	for _, container := range p.All() {
		refs = append(refs, container.secrets()...)
	}
	for _, volume := range p.Volumes {
		for _, part := range volume.Sources() {
			refs = append(refs, part.secrets()...)
		}
	}
	return refs
}

// Size implements Operation.
func (p *Pod) Size() (bytes int) {
	for i := range p.Containers {
		bytes += len(p.Containers[i].Source)
	}
	return bytes
}

// Container is one process. With no Image it runs on the host.
type Container struct {
	Name    string   `json:"name"`
	Image   string   `json:"image,omitempty"`
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Source is a script, whose file's path follows Args.
	Source     string    `json:"source,omitempty"`
	WorkingDir string    `json:"workingDir,omitempty"`
	Env        []EnvVar  `json:"env,omitempty"`
	EnvFrom    []EnvFrom `json:"envFrom,omitempty"`
	Mounts     []Mount   `json:"mounts,omitempty"`
	// After names the members of the set that must succeed first.
	After     []string `json:"after,omitempty"`
	Readiness *Probe   `json:"readiness,omitempty"`
	// The container is stopped if Startup does not pass in time, or if Liveness fails after that.
	Startup  *Probe `json:"startup,omitempty"`
	Liveness *Probe `json:"liveness,omitempty"`
	// Ports are those that a daemon's container declares, unless its Readiness has one.
	Ports []string `json:"ports,omitempty"`
	// CPU, Memory and Disk, which is ephemeral-storage, are Kubernetes quantities.
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
	Disk   string `json:"disk,omitempty"`
	// Devices has the quantity of each other resource that it asks for, such as nvidia.com/gpu.
	Devices  map[string]string `json:"devices,omitempty"`
	Security Security          `json:"security,omitzero"`
	// Pull is the imagePullPolicy: Always, IfNotPresent, Never, or empty.
	Pull string `json:"pull,omitempty"`
}

// Describe gives its command line, and its image.
func (c Container) Describe() string {
	var words []string
	for _, word := range slices.Concat(c.Command, c.Args) {
		word = ShowUnknown(word)
		if word == "" || strings.ContainsAny(word, " \t\n\"") {
			word = strconv.Quote(word)
		}
		words = append(words, word)
	}
	if c.Source != "" {
		words = append(words, "SCRIPT")
	}
	if c.Image != "" {
		words = append(words, "(in "+c.Image+")")
	}
	return strings.Join(words, " ")
}

func (c Container) secrets() (refs []*KeyRef) {
	for _, env := range c.Env {
		refs = append(refs, env.Secret)
	}
	for _, from := range c.EnvFrom {
		refs = append(refs, from.Secret)
	}
	for _, probe := range []*Probe{c.Readiness, c.Startup, c.Liveness} {
		if probe != nil {
			refs = append(refs, HeaderSecrets(probe.Headers)...)
		}
	}
	return refs
}

// Security is a container's securityContext, on top of its pod's.
type Security struct {
	// User and Group replace the image's.
	User  *int64 `json:"user,omitempty"`
	Group *int64 `json:"group,omitempty"`
	// NonRoot keeps the container from starting as root.
	NonRoot      bool `json:"nonRoot,omitempty"`
	ReadOnlyRoot bool `json:"readOnlyRoot,omitempty"`
	Privileged   bool `json:"privileged,omitempty"`
	// Capabilities are those that it adds, without CAP_.
	Capabilities []string `json:"capabilities,omitempty"`
}

// EnvVar is an environment variable. Only Value undergoes $(VAR) expansion.
type EnvVar struct {
	Name      string  `json:"name"`
	Value     string  `json:"value,omitempty"`
	Secret    *KeyRef `json:"secret,omitempty"`
	ConfigMap *KeyRef `json:"configMap,omitempty"`
}

// EnvFrom makes a variable of every key of a secret or a ConfigMap.
type EnvFrom struct {
	Prefix    string  `json:"prefix,omitempty"`
	Secret    *KeyRef `json:"secret,omitempty"`
	ConfigMap *KeyRef `json:"configMap,omitempty"`
}

// Volume is a folder that containers mount.
type Volume struct {
	Name string     `json:"name"`
	Kind VolumeKind `json:"kind"`
	// Source names the secret or the ConfigMap.
	Source *KeyRef `json:"source,omitempty"`
	// Files maps the source's keys to paths in the volume. Empty is every key, under its own name.
	Files map[string]string `json:"files,omitempty"`
	// Outside is the claimName or the hostPath, which the user maps to a place of the home's.
	Outside string `json:"outside,omitempty"`
	// Type is a hostPath's, such as Directory or FileOrCreate.
	Type string `json:"type,omitempty"`
	// Inside is where a hostPath lies in Outside, once a home has made that the path which is mapped.
	Inside string `json:"inside,omitempty"`
	// Mode is that of its files, by default 0644.
	Mode *uint32 `json:"mode,omitempty"`
	// Texts has the files of a VolumeText, by path.
	Texts map[string]string `json:"texts,omitempty"`
	// Parts are the volumes, with no names, whose files a VolumeProjected holds.
	Parts []Volume `json:"parts,omitempty"`
}

// IsFile reports whether it is a hostPath that must not be a folder.
func (v Volume) IsFile() bool { return v.Type != "" && !strings.HasPrefix(v.Type, "Directory") }

// Sources returns the parts of a projected volume, or else the volume itself.
func (v Volume) Sources() []Volume {
	if v.Kind == VolumeProjected {
		return v.Parts
	}
	return []Volume{v}
}

func (v Volume) secrets() (refs []*KeyRef) {
	if v.Kind != VolumeSecret || v.Source == nil {
		return nil
	}
	if len(v.Files) == 0 {
		return []*KeyRef{v.Source}
	}
	for _, key := range slices.Sorted(maps.Keys(v.Files)) {
		refs = append(refs, &KeyRef{Name: v.Source.Name, Key: key, Optional: v.Source.Optional})
	}
	return refs
}

// VolumeKind says what a volume holds and how long it lasts.
type VolumeKind string

// The kinds of volume.
const (
	VolumeOfStep    VolumeKind = "step" // emptyDir
	VolumeOfRun     VolumeKind = "run"  // volumeClaimTemplates
	VolumeSecret    VolumeKind = "secret"
	VolumeConfigMap VolumeKind = "configMap"
	VolumeClaim     VolumeKind = "claim" // persistentVolumeClaim
	VolumeHostPath  VolumeKind = "hostPath"
	VolumeText      VolumeKind = "text" // downwardAPI
	VolumeProjected VolumeKind = "projected"
)

// Given reports whether a step is given the volume's files, and cannot change them.
func (k VolumeKind) Given() bool {
	return k == VolumeSecret || k == VolumeConfigMap || k == VolumeText || k == VolumeProjected
}

// Mount places a volume in a container.
type Mount struct {
	Volume   string `json:"volume"`
	Path     string `json:"path"`
	SubPath  string `json:"subPath,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	// Expand has each $(VAR) in SubPath replaced, as in a subPathExpr.
	Expand bool `json:"expand,omitempty"`
}

// Probe asks how a container is doing: by a command, else by a GET if Scheme is
// set, else by a TCP connection.
type Probe struct {
	Command []string `json:"command,omitempty"`
	Scheme  string   `json:"scheme,omitempty"`
	Port    string   `json:"port,omitempty"`
	Path    string   `json:"path,omitempty"`
	Headers []Header `json:"headers,omitempty"`

	DelaySeconds   int `json:"delaySeconds,omitempty"`
	PeriodSeconds  int `json:"periodSeconds,omitempty"`
	TimeoutSeconds int `json:"timeoutSeconds,omitempty"`
	// Failures is how many in a row stop a container, by default 3.
	Failures int `json:"failures,omitempty"`
}

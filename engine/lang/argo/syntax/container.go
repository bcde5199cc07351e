package syntax

import "github.com/stile-workflows/stile/engine/lang/document"

// Container is a Kubernetes container.
type Container struct {
	document.Place
	Name           text      `key:"name"`
	Image          text      `key:"image"`
	Command        []text    `key:"command"`
	Args           []text    `key:"args"`
	WorkingDir     text      `key:"workingDir"`
	Env            []EnvVar  `key:"env"`
	EnvFrom        []EnvFrom `key:"envFrom"`
	VolumeMounts   []Mount   `key:"volumeMounts"`
	Resources      Resources `key:"resources"`
	ReadinessProbe *Probe    `key:"readinessProbe"`
	StartupProbe   *Probe    `key:"startupProbe"`
	LivenessProbe  *Probe    `key:"livenessProbe"`
	Ports          []Port    `key:"ports"`

	ImagePullPolicy text            `key:"imagePullPolicy"`
	SecurityContext SecurityContext `key:"securityContext"`
	Lifecycle       Lifecycle       `key:"lifecycle"`
	RestartPolicy   text            `key:"restartPolicy"`
	Stdin           bool            `key:"stdin"`

	_ refused `key:"volumeDevices" instead:"mount a folder with volumeMounts"`
	_ refused `key:"restartPolicyRules" instead:"give the template a retryStrategy"`
	_ refused `key:"tty" instead:"remove it, or give the command a terminal with script(1)"`
	_ ignored `key:"resizePolicy stdinOnce terminationMessagePath terminationMessagePolicy"`
}

// Lifecycle holds a container's hooks.
type Lifecycle struct {
	_ refused `key:"postStart" instead:"run the command at the start of the container's own, or in an init container"`
	_ refused `key:"stopSignal" instead:"have the command handle SIGTERM"`
	// Argo ends a container with a signal, so that this does not run.
	_ ignored `key:"preStop"`
}

// Script is a container that runs a source file.
type Script struct {
	Container
	Source text `key:"source"`
}

// Helper is a sidecar or an init container.
type Helper struct {
	Container
	MirrorVolumeMounts bool `key:"mirrorVolumeMounts"`
}

// ContainerSet is a graph of containers in one pod.
type ContainerSet struct {
	document.Place
	Containers    []Member  `key:"containers"`
	VolumeMounts  []Mount   `key:"volumeMounts"`
	RetryStrategy *SetRetry `key:"retryStrategy"`
}

// Member is a container of a set.
type Member struct {
	Container
	Dependencies []text `key:"dependencies"`
}

// SetRetry repeats the members of a set.
type SetRetry struct {
	Retries  scalar `key:"retries"`
	Duration text   `key:"duration"`
}

// EnvVar is an environment variable.
type EnvVar struct {
	document.Place
	Name      text      `key:"name"`
	Value     text      `key:"value"`
	ValueFrom EnvSource `key:"valueFrom"`
}

// EnvSource is where a variable gets its value.
type EnvSource struct {
	Secret    *KeyRef      `key:"secretKeyRef"`
	ConfigMap *KeyRef      `key:"configMapKeyRef"`
	Field     *FieldRef    `key:"fieldRef"`
	Resource  *ResourceRef `key:"resourceFieldRef"`
	_         refused      `key:"fileKeyRef" instead:"read the file in the container's command"`
}

// ResourceRef names a limit or a request of a container.
type ResourceRef struct {
	document.Place
	Container text   `key:"containerName"`
	Resource  text   `key:"resource"`
	Divisor   scalar `key:"divisor"`
}

// FieldRef names a field of the pod.
type FieldRef struct {
	document.Place
	Path text `key:"fieldPath"`
	_    text `key:"apiVersion"`
}

// EnvFrom makes variables of all keys of a secret or a ConfigMap.
type EnvFrom struct {
	Prefix    text    `key:"prefix"`
	Secret    *KeyRef `key:"secretRef"`
	ConfigMap *KeyRef `key:"configMapRef"`
}

// Resources sizes a container.
type Resources struct {
	Limits   map[string]scalar `key:"limits"`
	Requests map[string]scalar `key:"requests"`
	_        refused           `key:"claims" instead:"no home has devices to claim, so call a service that has them"`
}

// Port gives a number a name that a probe may use.
type Port struct {
	Name   text    `key:"name"`
	Number int     `key:"containerPort"`
	_      ignored `key:"hostIP hostPort protocol"`
}

// Probe tells when a container is ready.
type Probe struct {
	Exec             *ExecProbe `key:"exec"`
	HTTPGet          *HTTPProbe `key:"httpGet"`
	TCPSocket        *TCPProbe  `key:"tcpSocket"`
	DelaySeconds     int        `key:"initialDelaySeconds"`
	PeriodSeconds    int        `key:"periodSeconds"`
	TimeoutSeconds   int        `key:"timeoutSeconds"`
	FailureThreshold int        `key:"failureThreshold"`
	GRPC             anything   `key:"grpc"`
	_                ignored    `key:"successThreshold terminationGracePeriodSeconds"`
}

// ExecProbe runs a command.
type ExecProbe struct {
	Command []text `key:"command"`
}

// TCPProbe opens a connection.
type TCPProbe struct {
	Port scalar `key:"port"`
	Host text   `key:"host"`
}

// HTTPProbe makes a request.
type HTTPProbe struct {
	TCPProbe
	Scheme  text         `key:"scheme" oneOf:"HTTP HTTPS"`
	Path    text         `key:"path"`
	Headers []HTTPHeader `key:"httpHeaders"`
}

package stack

import (
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// What an attempt on Fargate has beyond its timeout.
const (
	// LaunchTime is how long a worker keeps asking ECS for a task.
	LaunchTime = 10 * time.Minute
	// PullTime is what a task then has to get its image and start.
	PullTime = 15 * time.Minute
	// StoreTime is for storing its outputs.
	StoreTime = 15 * time.Minute
)

// The names that follow Settings.Own.
const (
	// AgentServerName is that of the one function of stile's that steps may invoke.
	AgentServerName = "desk"
	// TasksName is that of the cluster, and starts those of the families of task definitions.
	TasksName = "steps"
	// LoginsName starts those of the secrets from which ECS reads the logins of registries.
	LoginsName = "logins/"
)

// OwnerTag has Settings.Own on the access points that the stack makes for runs.
const OwnerTag = "stile"

// Fargate is where the steps run whose image no runner stands in for.
type Fargate struct {
	// Images are patterns of those that may run.
	Images []string `json:"images"`
	// Timeout is the longest that a step may take, and what one that declares none has.
	Timeout time.Duration `json:"timeout"`
	ARM     bool          `json:"arm,omitempty"`
	Spot    bool          `json:"spot,omitempty"`
	DiskGB  int           `json:"diskGB,omitempty"`
	// Volumes has where each claim and each cleaned host path is, by its name.
	Volumes map[string]Volume `json:"volumes,omitempty"`

	Subnets        []string `json:"subnets"`
	SecurityGroups []string `json:"securityGroups"`
	PublicIP       bool     `json:"publicIP,omitempty"`

	ExecutionRole string `json:"executionRole"`
	LogGroup      string `json:"logGroup"`
	// Loader is the image that fetches the agent, which is an object in a bucket.
	Loader      string `json:"loader"`
	AgentBucket string `json:"agentBucket"`
	AgentKey    string `json:"agentKey"`
	ARMAgentKey string `json:"armAgentKey"`
	// FileSystem holds the volumes of runs. RemoverPoint is the access point
	// that shows them all, and RemoverRole the ARN of the one role that may use it.
	FileSystem   string `json:"fileSystem"`
	RemoverPoint string `json:"removerPoint"`
	RemoverRole  string `json:"removerRole"`
}

// The processors that Fargate has, as Go and registries name them.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

// Architecture returns the processor that a pod asks for, or else the stack's.
func (f *Fargate) Architecture(pod *model.Pod) string {
	switch {
	case pod.Arch != "":
		return pod.Arch
	case f.ARM:
		return ARM64
	default:
		return AMD64
	}
}

// Volume is a place in EFS.
type Volume struct {
	FileSystem  string `json:"fileSystem,omitempty"`
	AccessPoint string `json:"accessPoint,omitempty"`
}

// OnFargate reports whether a task is for Fargate, even if Check refuses it.
func (s *Settings) OnFargate(task *model.Task) bool {
	pod := task.Action.Pod
	if s.Fargate == nil || pod == nil || len(imagesOf(pod)) == 0 {
		return false
	}
	runner, err := s.RunnerFor(task)
	return err != nil || matchAll(s.Fargate.Images, imagesOf(pod)) && !s.suits(runner, task)
}

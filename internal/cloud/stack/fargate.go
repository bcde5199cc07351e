package stack

import (
	"time"

	"github.com/stile-workflows/stile/internal/model"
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
	// DeskName is that of the one function of stile's that steps may invoke.
	DeskName = "desk"
	// TasksName is that of the cluster, and of the family of task definitions.
	TasksName = "steps"
)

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
}

// Volume is a place in EFS. With no FileSystem it is a folder of the stack's own.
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

// Launch is what ECS needs to know of a task.
type Launch struct {
	Image string
	Size  Size
	// Role is the ARN of what the step acts as.
	Role string
}

// LaunchFor describes a task that is OnFargate, and that Check accepts.
func (s *Settings) LaunchFor(task *model.Task) (Launch, error) {
	pod := task.Action.Pod
	size, err := sizeOf(pod)
	return Launch{Image: imagesOf(pod)[0], Size: size, Role: s.RoleFor(task)}, err
}

package fargate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/image"
	"github.com/stile-workflows/stile/internal/executor/pod/layout"
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/job"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
)

const (
	// agentVariable is the loader's variable that holds the agent's URL.
	agentVariable = "STILE_AGENT_URL"
	agentVolume   = "stile"
	// ptrace is the one capability that Fargate adds to those that every container has.
	ptrace = "SYS_PTRACE"
)

// loaderScript brings certificates too, since the step's image may have none.
var loaderScript = fmt.Sprintf(`set -e
curl --fail --silent --show-error --connect-timeout 10 --max-time 120 --retry 4 --output %[1]s "$%[2]s"
cat /etc/pki/tls/certs/ca-bundle.crt >%[3]s
chmod 755 %[1]s %[3]s
mkdir -m 755 %[4]s`, job.AgentPath, agentVariable, job.CertificatesPath, job.WorkPath)

// parts are what a pod's task definition is made of.
type parts struct {
	pod *model.Pod
	// images, and the ARNs of their logins, are by the names that the pod gives them.
	images map[string]image.Image
	logins map[string]string
	// shared has the volumes that are on EFS, by their index in the pod.
	shared map[int]stack.Volume
	role   string
}

// define returns the task definition of a pod. Its commands and size are left out, so that many steps share one.
func define(settings *stack.Settings, p *parts) *ecs.RegisterTaskDefinitionInput {
	loader := loaderContainer(settings)
	loader.Essential, loader.EntryPoint, loader.Command = new(false), []string{"/bin/sh", "-c"}, []string{loaderScript}
	loader.MountPoints = []types.MountPoint{mountPoint(agentVolume, job.AgentDir, false)}
	definition := baseDefinition(settings, p.pod)
	definition.Volumes = []types.Volume{{Name: new(agentVolume)}}
	for _, index := range layout.Used(p.pod) {
		volume := types.Volume{Name: new(volumeName(index))}
		if shared, ok := p.shared[index]; ok {
			volume.EfsVolumeConfiguration = onEFS(shared)
			definition.TaskRoleArn = &p.role // ECS registers no such volume without it.
		}
		definition.Volumes = append(definition.Volumes, volume)
	}
	all, leader := p.pod.All(), layout.Leader(p.pod)
	main := p.container(settings, &all[leader], true)
	main.Name = new(model.MainContainer)
	var others []types.ContainerDefinition
	for i := range all {
		if i != leader {
			other := p.container(settings, &all[i], false)
			other.Name = new(layout.Name(i))
			other.Environment = []types.KeyValuePair{{Name: new(job.NameVariable), Value: other.Name}}
			others = append(others, other)
			// ECS stops them in the opposite order, so the leader has the time to stop their commands.
			main.DependsOn = append(main.DependsOn, after(*other.Name, types.ContainerConditionStart))
		}
	}
	definition.ContainerDefinitions = slices.Concat([]types.ContainerDefinition{loader, main}, others)
	return definition
}

// container starts an agent as root, which becomes the container's user for each command.
// All are essential, so that a task ends as soon as one of its agents does.
func (p *parts) container(settings *stack.Settings, c *model.Container, leads bool) types.ContainerDefinition {
	reference := layout.Image(p.pod, c)
	dir := layout.WorkingDir(c, p.images[reference].Config.WorkingDir)
	definition := types.ContainerDefinition{
		Image: new(p.images[reference].Pinned()), Essential: new(true), EntryPoint: []string{job.AgentPath}, User: new("0:0"),
		MountPoints: p.mountPoints(c, dir, leads), LogConfiguration: logConfiguration(settings),
		DependsOn:       []types.ContainerDependency{after(job.Loader, types.ContainerConditionSuccess)},
		LinuxParameters: &types.LinuxParameters{InitProcessEnabled: new(true)}, // to reap what steps orphan
	}
	if login := p.logins[reference]; login != "" {
		definition.RepositoryCredentials = &types.RepositoryCredentials{CredentialsParameter: &login}
	}
	if slices.ContainsFunc(c.Security.Capabilities, func(added string) bool { return strings.EqualFold(added, ptrace) }) {
		definition.LinuxParameters.Capabilities = &types.KernelCapabilities{Add: []string{ptrace}}
	}
	if c.Security.ReadOnlyRoot { // The agent could not make the working folder.
		definition.ReadonlyRootFilesystem, definition.WorkingDirectory = new(true), &dir
	}
	return definition
}

// mountPoints adds to a container's own mounts those that its links lead to. The leader, which fills them, gets all volumes.
func (p *parts) mountPoints(c *model.Container, dir string, leads bool) []types.MountPoint {
	mounts, linked := layout.Mounts(p.pod, c, dir)
	for _, volume := range layout.Used(p.pod) {
		for _, readOnly := range []bool{false, true} {
			needs := func(m layout.Mount) bool { return m.Volume == volume && m.ReadOnly == readOnly }
			if leads && !readOnly || slices.ContainsFunc(linked, needs) {
				mounts = append(mounts, layout.Aside(volume, readOnly))
			}
		}
	}
	points := []types.MountPoint{mountPoint(agentVolume, job.AgentDir, false)}
	for _, m := range mounts {
		points = append(points, mountPoint(volumeName(m.Volume), m.Path, m.ReadOnly))
	}
	return points
}

// defineRemover returns the definition of the task that removes the paths that it is given as its command.
// It has the folders of runs where they are on the file system.
func defineRemover(settings *stack.Settings) *ecs.RegisterTaskDefinitionInput {
	const name = "runs"
	remover := loaderContainer(settings)
	remover.Essential, remover.EntryPoint = new(true), []string{"rm", "-rf", "--"}
	remover.MountPoints = []types.MountPoint{mountPoint(name, cloud.VolumeRoot, false)}
	definition := baseDefinition(settings, &model.Pod{})
	definition.ContainerDefinitions, definition.TaskRoleArn = []types.ContainerDefinition{remover}, &settings.Fargate.RemoverRole
	runs := stack.Volume{FileSystem: settings.Fargate.FileSystem, AccessPoint: settings.Fargate.RemoverPoint}
	definition.Volumes = []types.Volume{{Name: new(name), EfsVolumeConfiguration: onEFS(runs)}}
	return definition
}

func baseDefinition(settings *stack.Settings, pod *model.Pod) *ecs.RegisterTaskDefinitionInput {
	platform := types.RuntimePlatform{OperatingSystemFamily: types.OSFamilyLinux, CpuArchitecture: types.CPUArchitectureX8664}
	if settings.Fargate.Architecture(pod) == stack.ARM64 {
		platform.CpuArchitecture = types.CPUArchitectureArm64
	}
	return &ecs.RegisterTaskDefinitionInput{
		Family: new(settings.Own + stack.TasksName), ExecutionRoleArn: &settings.Fargate.ExecutionRole,
		RequiresCompatibilities: []types.Compatibility{types.CompatibilityFargate}, NetworkMode: types.NetworkModeAwsvpc,
		Cpu: new("256"), Memory: new("512"), RuntimePlatform: &platform,
	}
}

func loaderContainer(settings *stack.Settings) types.ContainerDefinition {
	return types.ContainerDefinition{
		Name: new(job.Loader), Image: &settings.Fargate.Loader, User: new("0"), LogConfiguration: logConfiguration(settings),
	}
}

func logConfiguration(settings *stack.Settings) *types.LogConfiguration {
	home, _ := arn.Parse(settings.Machine)
	return &types.LogConfiguration{LogDriver: types.LogDriverAwslogs, Options: map[string]string{
		"awslogs-group": settings.Fargate.LogGroup, "awslogs-region": home.Region,
		"awslogs-stream-prefix": "steps", "mode": "non-blocking",
	}}
}

// onEFS has a volume mounted with the task's role, over TLS.
func onEFS(v stack.Volume) *types.EFSVolumeConfiguration {
	authorization := &types.EFSAuthorizationConfig{Iam: types.EFSAuthorizationConfigIAMEnabled}
	if v.AccessPoint != "" {
		authorization.AccessPointId = &v.AccessPoint
	}
	return &types.EFSVolumeConfiguration{
		FileSystemId: &v.FileSystem, TransitEncryption: types.EFSTransitEncryptionEnabled, AuthorizationConfig: authorization,
	}
}

func volumeName(index int) string { return "volume-" + strconv.Itoa(index) }

func mountPoint(volume, path string, readOnly bool) types.MountPoint {
	return types.MountPoint{SourceVolume: &volume, ContainerPath: &path, ReadOnly: &readOnly}
}

func after(container string, condition types.ContainerCondition) types.ContainerDependency {
	return types.ContainerDependency{ContainerName: &container, Condition: condition}
}

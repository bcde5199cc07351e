//go:build aws

package endtoend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// capabilities are those of a container on Fargate that the agent could miss.
var capabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"}

// makeVolumes returns the folder of each of a task's volumes.
func (e *ecs) makeVolumes(ctx context.Context, k *task) (map[string]string, error) {
	folders := map[string]string{}
	for _, v := range k.Volumes {
		dir, mode := filepath.Join(e.dir, filepath.Base(k.arn), v.Name), os.FileMode(0o755)
		if on := v.EFSVolumeConfiguration; on != nil {
			id := on.AuthorizationConfig.AccessPointID
			if on.TransitEncryption != "ENABLED" || on.AuthorizationConfig.IAM != "ENABLED" || id == "" {
				return nil, errors.New("access denied by server")
			}
			found, err := efs.NewFromConfig(e.cloud.Config()).DescribeAccessPoints(ctx, &efs.DescribeAccessPointsInput{AccessPointId: &id})
			if err != nil {
				return nil, err
			}
			dir, mode = filepath.Join(e.fileSystem(on.FileSystemID), *found.AccessPoints[0].RootDirectory.Path), 0o777
		}
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, mode)); err != nil {
			return nil, err
		}
		folders[v.Name] = dir
	}
	return folders, nil
}

// fileSystem returns the folder that stands in for one of EFS's.
func (e *ecs) fileSystem(id string) string { return filepath.Join(e.dir, id) }

// create returns the command that runs a container, with its image in a root of its own.
func (e *ecs) create(ctx context.Context, k *task, c containerDefinition, volumes map[string]string) (*exec.Cmd, error) {
	args, env := e.loaderRoot(), []string{"PATH=/usr/bin:/bin"}
	if c.Image != e.loader {
		var err error
		if args, env, err = e.imageRoot(ctx, k, c); err != nil {
			return nil, err
		}
	}
	args = append(args, "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--cap-drop", "ALL")
	if os.Getuid() != 0 { // There is then only one user.
		args = append(args, "--unshare-user", "--uid", "0", "--gid", "0")
	}
	for _, capability := range capabilities {
		args = append(args, "--cap-add", "CAP_"+capability)
	}
	for _, m := range c.MountPoints {
		args = append(args, "--perms", "0755", "--dir", m.ContainerPath) // A bind would make the folders above it for root alone.
		args = append(args, map[bool]string{false: "--bind", true: "--ro-bind"}[m.ReadOnly], volumes[m.SourceVolume], m.ContainerPath)
	}
	if c.ReadonlyRootFilesystem {
		args = append(args, "--dir", c.WorkingDirectory, "--remount-ro", "/")
	}
	isEmpty := func(variable string) bool { return strings.HasSuffix(variable, "=") } // It would hide one of the image's.
	env = slices.Concat(env, slices.DeleteFunc(e.cloud.Environ(), isEmpty), []string{"HOME=/root"})
	if k.Overrides.TaskRoleArn == accountRoleARN {
		env = append(env, "AWS_ACCESS_KEY_ID="+accountRole)
	}
	for _, name := range []string{"Runnerdefault", "Runnerpython"} {
		if e.cloud.Function(e.t, name).Role == k.Overrides.TaskRoleArn {
			env = append(env, "AWS_ACCESS_KEY_ID="+name)
		}
	}
	for _, override := range k.Overrides.ContainerOverrides {
		if override.Name == c.Name {
			c.Environment, c.Command = slices.Concat(c.Environment, override.Environment), slices.Concat(c.Command, override.Command)
		}
	}
	for _, variable := range c.Environment {
		env = append(env, variable.Name+"="+variable.Value)
	}
	command := exec.CommandContext(ctx, "bwrap", slices.Concat(args, c.EntryPoint, c.Command)...)
	command.Env = env
	return command, nil
}

// loaderRoot has this machine's programs stand in for Amazon Linux.
func (e *ecs) loaderRoot() []string {
	args := []string{"--dev-bind", os.DevNull, "/etc/pki/tls/certs/ca-bundle.crt"}
	for _, path := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"} {
		args = append(args, "--ro-bind-try", path, path)
	}
	return args
}

func (e *ecs) imageRoot(ctx context.Context, k *task, c containerDefinition) (args, env []string, err error) {
	pulled, err := e.pull(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	root := filepath.Join(e.dir, filepath.Base(k.arn), "root-"+c.Name)
	files := mutate.Extract(pulled)
	defer files.Close()
	unpack := exec.CommandContext(ctx, "tar", "--extract", "--numeric-owner", "--preserve-permissions", "--directory", root)
	unpack.Stdin = files
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, nil, err
	}
	if output, err := unpack.CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("%w: %s", err, output)
	}
	file, err := pulled.ConfigFile()
	if err != nil {
		return nil, nil, err
	}
	args = []string{"--bind", root, "/", "--chdir", "/"}
	for _, library := range e.agentLibraries {
		args = append(args, "--perms", "0755", "--dir", filepath.Dir(library), "--ro-bind", library, library)
	}
	return args, file.Config.Env, nil
}

// pull takes only an image that is named by its digest.
func (e *ecs) pull(ctx context.Context, c containerDefinition) (v1.Image, error) {
	reference, err := name.NewDigest(c.Image)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(reference.RepositoryStr(), "vanished") {
		return nil, errors.New("pull image manifest has been retried 5 time(s): not found")
	}
	var login authn.AuthConfig
	if arn := c.RepositoryCredentials.CredentialsParameter; arn != "" {
		stored, err := secretsmanager.NewFromConfig(e.cloud.Config()).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &arn})
		if err == nil {
			err = json.Unmarshal([]byte(*stored.SecretString), &login)
		}
		if err != nil {
			return nil, err
		}
	}
	return remote.Image(reference, remote.WithContext(ctx), remote.WithAuth(authn.FromConfig(login)))
}

// librariesOf lists the shared objects that one of this machine's programs loads.
func librariesOf(program string) (paths []string) {
	listing, _ := exec.Command("ldd", program).Output() // It fails for a static one.
	for _, word := range strings.Fields(string(listing)) {
		if filepath.IsAbs(word) {
			paths = append(paths, word)
		}
	}
	return paths
}

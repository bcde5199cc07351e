package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/kubectl"
	"github.com/stile-workflows/stile/internal/executor/process"
)

// kubeBox stands for the main container of a pod that acts on a cluster. kubectl runs on the host.
type kubeBox struct {
	supervisor *process.Supervisor
	step       kubectl.Step
	env        environment
}

func (a *attempt) newKubeBox(ctx context.Context, l *launch) (box, error) {
	dir, err := a.scratch.folder("kube")
	if err != nil {
		return nil, err
	}
	b := &kubeBox{supervisor: a.supervisor, env: a.executor.inherited.with(l.env)}
	b.step = kubectl.Step{Task: a.task, Cluster: a.pod.Kube.Cluster, Run: b.start, Dir: dir}
	if len(b.step.Cluster.Command) == 0 {
		b.step.Cluster = a.task.Host.Cluster
	}
	if files, set := b.env.get("KUBECONFIG"); set {
		b.env.set("KUBECONFIG", kubectl.AbsolutePaths(files))
	}
	if ref := b.step.Cluster.Kubeconfig; ref != nil {
		config, err := a.secrets.Get(ctx, ref.Name, ref.Key)
		if err != nil {
			return nil, fmt.Errorf("the cluster's kubeconfig: %w", err)
		}
		path := filepath.Join(dir, ".kubeconfig")
		b.step.Cluster.Command = append(slices.Clip(b.step.Cluster.Command), "--kubeconfig="+path)
		return b, writeFile(path, config, 0o600)
	}
	return b, nil
}

func (b *kubeBox) place(path string) (string, error) { return kubectl.Locate(b.step.Dir, path), nil }

func (b *kubeBox) locate(_ context.Context, path string) (string, error) { return b.place(path) }

func (b *kubeBox) run(ctx context.Context, to streams) (int, error) {
	if to.started != nil {
		to.started()
	}
	b.step.Stdout, b.step.Stderr = to.stdout, to.stderr
	err := kubectl.Perform(ctx, b.step)
	if failure, ok := errors.AsType[*kubectl.StepError](err); ok && ctx.Err() == nil {
		return 0, verdict(model.Failed, model.ReasonExitCode, "%v", failure).withCode(failure.Code)
	}
	return 0, err
}

// start is the step's kubectl.Runner.
func (b *kubeBox) start(ctx context.Context, argv []string, stdin *os.File, stdout, stderr io.Writer) (int, error) {
	program, found := process.Find(argv[0], b.env.searchPath(), b.step.Dir, process.IsProgram)
	if !found {
		advice := "install it"
		if !strings.Contains(argv[0], "/") {
			advice = "put it on the PATH of what runs the step"
		}
		return 0, cannotRun("the command %q was not found, or is not executable; %s", argv[0], advice)
	}
	return b.supervisor.Run(ctx, process.Command{
		Path: program, Args: argv, Env: b.env, Dir: b.step.Dir, Stdin: stdin, Stdout: stdout, Stderr: stderr,
	})
}

func (*kubeBox) probe(context.Context, []string) (int, error) { return 0, nil }

func (*kubeBox) release() {}

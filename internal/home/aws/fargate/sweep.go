package fargate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	efstypes "github.com/aws/aws-sdk-go-v2/service/efs/types"
	"golang.org/x/sync/errgroup"

	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/job"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
)

const (
	// foldersPerTask keeps their paths within the 8,192 characters of a task's overrides.
	foldersPerTask = 100
	readsAtOnce    = 16
)

// VolumeSweeper removes the volumeClaimTemplates of the runs that have succeeded or were deleted.
// Only what mounts the file system can remove files, so one sweep starts a task, and a later one sees how it ended.
type VolumeSweeper struct {
	settings    *stack.Settings
	runs        *journal.Runs
	folders     cloud.VolumeFolders
	tasks       *ecs.Client
	files       *efs.Client
	definitions *registry
}

// NewVolumeSweeper returns that of a stack that has Fargate. It makes no request.
func NewVolumeSweeper(settings *stack.Settings, config aws.Config, runs *journal.Runs) *VolumeSweeper {
	tasks := ecs.NewFromConfig(config)
	return &VolumeSweeper{
		settings: settings, runs: runs, folders: cloud.NewVolumeFolders(runs.Storage),
		tasks: tasks, files: efs.NewFromConfig(config), definitions: newRegistry(tasks, runs.Storage),
	}
}

// folderState is a folder, and what its run needs of it.
type folderState struct {
	record.Row[cloud.VolumeFolder]
	// A folder that is neither inUse nor unwanted waits for a retry.
	inUse, unwanted bool
}

// Sweep is safe to cut short, and to repeat.
func (s *VolumeSweeper) Sweep(ctx context.Context) error {
	rows, err := s.folders.List(ctx, store.Query{})
	if err != nil || len(rows) == 0 {
		return err
	}
	// They are listed before the runs are read, so none belongs to a retry that began after its run was seen closed.
	points, err := s.listAccessPoints(ctx)
	if err != nil {
		return err
	}
	states, err := s.readStates(ctx, rows)
	faults := []error{err}
	byRemover := map[string][]record.Row[cloud.VolumeFolder]{}
	for _, state := range states {
		if state.inUse {
			continue
		}
		if err := s.deleteAccessPoints(ctx, points[state.Value.Path()]); err != nil {
			faults = append(faults, err)
		} else if state.unwanted {
			byRemover[state.Value.Remover] = append(byRemover[state.Value.Remover], state.Row)
		}
	}
	for remover, folders := range byRemover {
		faults = append(faults, s.advance(ctx, remover, folders))
	}
	return errors.Join(faults...)
}

// listAccessPoints returns their ids, by the path of the folder that holds their volume.
func (s *VolumeSweeper) listAccessPoints(ctx context.Context) (map[string][]string, error) {
	points := map[string][]string{}
	input := &efs.DescribeAccessPointsInput{FileSystemId: &s.settings.Fargate.FileSystem}
	for pages := efs.NewDescribeAccessPointsPaginator(s.files, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, point := range page.AccessPoints {
			if point.RootDirectory != nil {
				folder := path.Dir(aws.ToString(point.RootDirectory.Path))
				points[folder] = append(points[folder], aws.ToString(point.AccessPointId))
			}
		}
	}
	return points, nil
}

func (s *VolumeSweeper) deleteAccessPoints(ctx context.Context, ids []string) error {
	for _, id := range ids {
		_, err := s.files.DeleteAccessPoint(ctx, &efs.DeleteAccessPointInput{AccessPointId: &id})
		if _, gone := errors.AsType[*efstypes.AccessPointNotFound](err); err != nil && !gone {
			return err
		}
	}
	return nil
}

// readStates counts a folder as in use if its run cannot be read.
func (s *VolumeSweeper) readStates(ctx context.Context, rows []record.Row[cloud.VolumeFolder]) ([]folderState, error) {
	states := make([]folderState, len(rows))
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, row := range rows {
		reads.Go(func() (err error) {
			states[i], err = s.readState(ctx, row)
			return err
		})
	}
	return states, reads.Wait()
}

func (s *VolumeSweeper) readState(ctx context.Context, row record.Row[cloud.VolumeFolder]) (folderState, error) {
	if row.Value.Discarded {
		return folderState{Row: row, unwanted: true}, nil
	}
	open, err := s.runs.IsOpen(ctx, row.Value.Run)
	if open || err != nil {
		return folderState{Row: row, inUse: true}, err
	}
	summary, err := s.runs.Summaries.Get(ctx, string(row.Value.Run))
	if errors.Is(err, store.ErrNotFound) {
		return folderState{Row: row, unwanted: true}, nil
	}
	return folderState{Row: row, inUse: err != nil, unwanted: summary.Value.Deleted}, err
}

// advance forgets the folders that a task has removed, or starts one for them. remover is empty if there was none.
func (s *VolumeSweeper) advance(ctx context.Context, remover string, folders []record.Row[cloud.VolumeFolder]) error {
	if remover == "" {
		return s.startRemoving(ctx, folders)
	}
	found, err := s.tasks.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: cluster(s.settings), Tasks: []string{remover}})
	if err != nil {
		return err
	}
	if len(found.Tasks) == 0 { // ECS forgets a task an hour after its end.
		return s.startRemoving(ctx, folders)
	}
	task := found.Tasks[0]
	if aws.ToString(task.LastStatus) != "STOPPED" {
		return nil
	}
	if !slices.ContainsFunc(task.Containers, succeeded) {
		err = fmt.Errorf("the task %s did not remove the volumes of ended runs: %s", remover, aws.ToString(task.StoppedReason))
		return errors.Join(err, s.startRemoving(ctx, folders))
	}
	for _, folder := range folders {
		err = errors.Join(err, s.folders.Delete(ctx, folder.Name, store.Any))
	}
	return err
}

func succeeded(c ecstypes.Container) bool { return c.ExitCode != nil && *c.ExitCode == 0 }

func (s *VolumeSweeper) startRemoving(ctx context.Context, folders []record.Row[cloud.VolumeFolder]) error {
	for some := range slices.Chunk(folders, foldersPerTask) {
		var paths []string
		for _, folder := range some {
			paths = append(paths, folder.Value.Path())
		}
		remover, err := s.runRemover(ctx, paths)
		if err != nil {
			return fmt.Errorf("start the task that removes the volumes of ended runs: %w", err)
		}
		for _, folder := range some {
			folder.Value.Remover = remover
			if _, err := s.folders.Put(ctx, folder.Name, store.Any, folder.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *VolumeSweeper) runRemover(ctx context.Context, paths []string) (arn string, err error) {
	definition, err := s.definitions.find(ctx, defineRemover(s.settings))
	if err != nil {
		return "", err
	}
	input := placement(s.settings)
	input.TaskDefinition, input.StartedBy = &definition, new("sweep")
	input.Overrides = &ecstypes.TaskOverride{
		TaskRoleArn:        &s.settings.Fargate.RemoverRole,
		ContainerOverrides: []ecstypes.ContainerOverride{{Name: new(job.Loader), Command: paths}},
	}
	started, err := s.tasks.RunTask(ctx, &input)
	switch {
	case err != nil && isRetired(err):
		return "", errors.Join(err, s.definitions.forget(ctx, definition))
	case err != nil:
		return "", err
	case len(started.Tasks) == 0:
		return "", failure(started.Failures)
	}
	return aws.ToString(started.Tasks[0].TaskArn), nil
}
